"""Who may ask the server, and how much."""

import ipaddress

from fastapi import Request
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 16 << 20
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    """Middleware that refuses other sites and oversized requests, and adds the security headers to every reply."""

    def __init__(self, app: ASGIApp, bound_host: str) -> None:
        self.app, self.bound_host = app, bound_host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        responder = self.app
        if scope["type"] == "http" and (refusal := _refusal(Request(scope), self.bound_host)):
            status, reason = refusal
            responder = JSONResponse({"error": reason}, status)
        await responder(scope, receive, send_with_headers)


def _refusal(request: Request, bound_host: str) -> tuple[int, str] | None:
    headers = request.headers
    host = headers.get("host", "")
    name = (host if host.endswith("]") or ":" not in host else host.rpartition(":")[0]).strip("[]").lower()
    # Another site can point its own name at this machine, but it cannot be a bare address.
    if name not in {*_LOOPBACK, bound_host} and (bound_host in _LOOPBACK or not _is_address(name)):
        return 403, "this server does not answer to that host name"
    from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.url.path != "/"
    if from_elsewhere or headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "requests from other sites are refused"
    if "transfer-encoding" in headers:
        return 411, "a request must state its length"
    if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return 413, f"that is past the page's limit of {MAX_REQUEST_BYTES >> 20} MB; use the command line"
    return None


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
