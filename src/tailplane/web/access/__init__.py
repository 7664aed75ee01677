"""Who a request is from."""

from tailplane.web.access.door import Signed, SignedRunner

__all__ = ["Signed", "SignedRunner"]
