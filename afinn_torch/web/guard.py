"""Keeps other sites' pages away from a server on the user's own computer."""

import ipaddress
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'"
)
HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cache-Control": "no-store",  # a result shows the photo, which must not stay in the browser's cache either
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def refuse_other_sites(request: Request, own_name: str) -> None:
    """Raise a 403 unless the request comes from our own page, from a program, or from following a link to us."""
    headers = request.headers
    host = headers.get("host", "").lower()
    if not _is_ours(host, own_name.lower()):
        raise HTTPException(403, "this server does not answer to that host name; use the address that it printed")
    follows_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    from_elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not follows_link
    if from_elsewhere or headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
        raise HTTPException(403, "requests from other sites' pages are refused")


def _is_ours(host: str, own_name: str) -> bool:
    """Any other name may be a stranger's, pointed at this computer (DNS rebinding). A bare address cannot be."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        if name not in ("localhost", own_name):
            ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
