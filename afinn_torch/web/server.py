"""Running the application on this computer."""

import ipaddress
import socket

import uvicorn

from afinn_features.drawn import draw_lesion
from afinn_features.errors import InputError
from afinn_features.images import Photo
from afinn_torch.screening import Screener
from afinn_torch.web.app import create_app


def serve(screener: Screener, host: str, port: int) -> None:
    """Answer until interrupted. Port 0 takes any free one. No request is logged."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}; try another --port ({error})") from None
    with listener:
        address, port = ipaddress.ip_address(listener.getsockname()[0]), listener.getsockname()[1]
        server = uvicorn.Server(uvicorn.Config(create_app(screener, host), log_level="warning", access_log=False))
        screener.screen(Photo.from_array(draw_lesion(0).pixels)).to_html()  # so that the first photo is quick too
        if not address.is_loopback:
            print("Warning: anyone who can reach this computer can use the page, and photos travel unencrypted.")
        shown = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
        print(f"Screening at http://{shown}:{port}/ (Ctrl-C stops it)", flush=True)
        server.run([listener])
