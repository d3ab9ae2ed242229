"""Who may ask the server, and how much."""

import ipaddress
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

MAX_REQUEST_BYTES = 16 << 20
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
Handler = Callable[[Request], Awaitable[Response]]


def guard(bound_host: str) -> Callable[[Request, Handler], Awaitable[Response]]:
    async def check(request: Request, handle: Handler) -> Response:
        status, reason = _refusal(request, bound_host) or (0, "")
        response = JSONResponse({"error": reason}, status) if status else await handle(request)
        response.headers.update(_HEADERS)
        return response

    return check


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
        return 413, f"the request is past the limit of {MAX_REQUEST_BYTES >> 20} MB"
    return None


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
