"""Who a request is from."""

from tailplane.web.access.authentication import Signed, SignedRunner

__all__ = ["Signed", "SignedRunner"]
