"""The screening page and its JSON endpoint. Needs the `web` extra."""

from afinn_torch.web.app import create_app

__all__ = ["create_app"]
