"""Fetching from a web server: only the bytes needed, and with retries."""

import io
import time
from collections.abc import Callable
from http.client import HTTPException
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from sketchexplain.common.errors import SketchExplainError

RETRY_WAITS = (1, 3, 9)
TIMEOUT = 30

T = TypeVar("T")
OnBytes = Callable[[int], object]


def whole_file(address: str, on_bytes: OnBytes) -> bytes:
    with urlopen(address, timeout=TIMEOUT) as response:
        content: bytes = response.read()
    on_bytes(len(content))
    return content


class RemoteFile(io.RawIOBase):
    """A file on a web server, read by ranges. A server that ignores ranges sends it whole, once."""

    def __init__(self, address: str, on_bytes: OnBytes) -> None:
        self.address, self.on_bytes = address, on_bytes
        self.place, self.size, self.whole = 0, 0, b""
        retrying(address, self._fetch, 1)

    def _fetch(self, address: str, count: int) -> bytes:
        if not self.whole:
            request = Request(address, headers={"Range": f"bytes={self.place}-{self.place + count - 1}"})
            with urlopen(request, timeout=TIMEOUT) as response:
                self.on_bytes(len(data := response.read()))
                if response.status == 206:
                    self.size = int(response.headers["Content-Range"].rpartition("/")[2])
                    return data
            self.whole, self.size = data, len(data)
        return self.whole[self.place : self.place + count]

    def readinto(self, buffer: Any) -> int:
        data = retrying(self.address, self._fetch, len(buffer)) if self.place < self.size else b""
        buffer[: len(data)] = data
        self.place += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        self.place = max(0, offset + (0, self.place, self.size)[whence])
        return self.place

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def retrying(address: str, fetch: Callable[..., T], *arguments: Any) -> T:
    """`fetch(address, *arguments)`, tried again after any failure that may pass."""
    if not address.startswith(("https://", "http://")):
        raise SketchExplainError(f"{address}: the address must begin with https:// or http://")
    waits = list(RETRY_WAITS)
    while True:
        try:
            return fetch(address, *arguments)
        except (OSError, HTTPException) as error:
            final = isinstance(error, HTTPError) and error.code < 500 and error.code != 429
            if final or not waits:
                raise SketchExplainError(f"{address}: the download failed ({error})") from None
            time.sleep(waits.pop(0))
