"""Fetching QuickDraw and TU-Berlin: only the bytes needed, with retries, and no half-written files."""

import io
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from http.client import HTTPException, IncompleteRead
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import BUNDLED, atomically
from sketchexplain.common.labels import class_number, class_numbers
from sketchexplain.readers.quickdraw_binary import whole_records

QUICKDRAW_URL = "https://storage.googleapis.com/quickdraw_dataset/full/binary"
TU_BERLIN_URL = "https://cybertron.cg.tu-berlin.de/eitz/projects/classifysketch"
RETRY_WAITS = (1, 3, 9)
_TIMEOUT = 30
_RECOGNISED_BYTE = 10
_LARGEST_MEMBER = 16 << 20

T = TypeVar("T")
OnBytes = Callable[[int], object]


def quickdraw_classes() -> list[str]:
    return (BUNDLED / "quickdraw345.txt").read_text("utf-8").splitlines()


def download_quickdraw(
    folder: Path, classes: Sequence[str], per_class: int, url: str = QUICKDRAW_URL, on_bytes: OnBytes = int
) -> dict[str, int]:
    """Writes `CLASS.bin` with the first drawings that the game recognised; returns each file's count."""
    known = quickdraw_classes()
    counts = {}
    for name in [known[class_number(name, known)] for name in classes]:
        path, address = folder / f"{name}.bin", f"{url.rstrip('/')}/{quote(name)}.bin"
        earlier = path.read_bytes() if path.exists() else b""
        counts[name] = sum(1 for _ in whole_records(io.BytesIO(earlier), str(path)))
        if counts[name] < per_class:
            records = _retrying(address, _first_records, per_class, on_bytes)
            if not (data := b"".join(records)).startswith(earlier):
                raise SketchExplainError(f"{path}: holds other drawings, and is not overwritten; choose another folder")
            _write(path, data)
            counts[name] = len(records)
    return counts


def _first_records(address: str, count: int, on_bytes: OnBytes) -> list[bytes]:
    records: list[bytes] = []
    with urlopen(address, timeout=_TIMEOUT) as response:
        try:
            for record in whole_records(response, address):
                on_bytes(len(record))
                records += [record] * (record[_RECOGNISED_BYTE] == 1)
                if len(records) == count:
                    return records
        except SketchExplainError:
            if not response.length:
                raise
        if response.length:
            raise IncompleteRead(b"", response.length)
    return records


def download_tu_berlin(
    folder: Path,
    classes: Sequence[str] | None,
    per_class: int | None,
    kind: str = "svg",
    url: str = TU_BERLIN_URL,
    on_bytes: OnBytes = int,
) -> dict[str, int]:
    """Writes `CLASS/NUMBER.svg` or `.png`, keeping files that are there; returns each class's count."""
    address = f"{url.rstrip('/')}/sketches_{kind}.zip"
    counts: Counter[str] = Counter()
    try:
        with zipfile.ZipFile(io.BufferedReader(_RemoteFile(address, on_bytes), 1 << 17)) as archive:
            # Only a member's last two names are used, so none can lead out of the folder.
            paths = {member: PurePosixPath(member.filename.replace("\\", "/")) for member in archive.infolist()}
            paths = {m: path for m, path in paths.items() if path.suffix == f".{kind}" and _is_plain(path.parts[-2:])}
            for name in classes or ():
                class_number(name, sorted({path.parent.name for path in paths.values()}))
            for member, path in paths.items():
                name = path.parent.name
                if (classes is None or class_numbers([name], classes)[0] >= 0) and counts[name] != per_class:
                    if member.file_size > _LARGEST_MEMBER:
                        raise SketchExplainError(f"{address}: {path} is too large to be a sketch")
                    if not (folder / name / path.name).exists():
                        _write(folder / name / path.name, archive.read(member))
                    counts[name] += 1
    except zipfile.BadZipFile as error:
        raise SketchExplainError(f"{address}: not a sound zip archive ({error})") from None
    return dict(counts)


def _is_plain(names: Sequence[str]) -> bool:
    return len(names) == 2 and not any(name.startswith((".", "/")) or ":" in name for name in names)


class _RemoteFile(io.RawIOBase):
    """A file on a web server, read by ranges. A server that ignores ranges sends it whole, once."""

    def __init__(self, address: str, on_bytes: OnBytes) -> None:
        self.address, self.on_bytes = address, on_bytes
        self.place, self.size, self.whole = 0, 0, b""
        _retrying(address, self._fetch, 1)

    def _fetch(self, address: str, count: int) -> bytes:
        if not self.whole:
            request = Request(address, headers={"Range": f"bytes={self.place}-{self.place + count - 1}"})
            with urlopen(request, timeout=_TIMEOUT) as response:
                self.on_bytes(len(data := response.read()))
                if response.status == 206:
                    self.size = int(response.headers["Content-Range"].rpartition("/")[2])
                    return data
            self.whole, self.size = data, len(data)
        return self.whole[self.place : self.place + count]

    def readinto(self, buffer: Any) -> int:
        data = _retrying(self.address, self._fetch, len(buffer)) if self.place < self.size else b""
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


def _retrying(address: str, fetch: Callable[..., T], *arguments: Any) -> T:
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


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomically(path) as scratch:
        scratch.write_bytes(data)
