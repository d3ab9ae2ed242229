"""The built-in data sources: QuickDraw and TU-Berlin."""

import io
import zipfile
from collections import Counter
from http.client import IncompleteRead
from pathlib import PurePosixPath
from urllib.request import urlopen

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.labels import class_number, quickdraw_classes
from sketchexplain.data.fetching import TIMEOUT, OnBytes, RemoteFile, retrying
from sketchexplain.data.source import DataSource, Download
from sketchexplain.readers.quickdraw_binary import whole_records

_QUICKDRAW_PER_CLASS = 1000
_RECOGNISED_BYTE = 10
_LARGEST_MEMBER = 16 << 20


def _fetch_quickdraw(download: Download) -> dict[str, int]:
    """Writes `CLASS.bin` with the first drawings that the game recognised."""
    known = quickdraw_classes()
    wanted = download.per_class or _QUICKDRAW_PER_CLASS
    counts = {}
    for name in [known[class_number(name, known)] for name in download.classes or known]:
        path = download.folder / f"{name}.bin"
        earlier = path.read_bytes() if path.exists() else b""
        counts[name] = sum(1 for _ in whole_records(io.BytesIO(earlier), str(path)))
        if counts[name] < wanted:
            records = retrying(download.address(path.name), _first_records, wanted, download.on_bytes)
            download.save(path.name, b"".join(records))
            counts[name] = len(records)
    return counts


def _first_records(address: str, count: int, on_bytes: OnBytes) -> list[bytes]:
    records: list[bytes] = []
    with urlopen(address, timeout=TIMEOUT) as response:
        try:
            for record in whole_records(response, address):
                on_bytes(len(record))
                if record[_RECOGNISED_BYTE] == 1:
                    records.append(record)
                if len(records) == count:
                    return records
        except SketchExplainError:
            if not response.length:  # all of it came, so the file itself is damaged
                raise
        if response.length:
            raise IncompleteRead(b"", response.length)
    return records


def _fetch_tu_berlin(download: Download) -> dict[str, int]:
    """Writes `CLASS/NUMBER.svg` or `.png`, and keeps the files that are there."""
    address = download.address(f"sketches_{download.format}.zip")
    try:
        with zipfile.ZipFile(io.BufferedReader(RemoteFile(address, download.on_bytes), 1 << 17)) as archive:
            return _unpack_classes(archive, download, address)
    except zipfile.BadZipFile as error:
        raise SketchExplainError(f"{address}: not a sound zip archive ({error})") from None


def _unpack_classes(archive: zipfile.ZipFile, download: Download, address: str) -> dict[str, int]:
    paths = _drawings_in(archive, f".{download.format}")
    known = sorted({path.parent.name for path in paths.values()})
    wanted = {known[class_number(name, known)] for name in download.classes or known}
    counts: Counter[str] = Counter()
    for member, path in paths.items():
        name = path.parent.name
        if name not in wanted or counts[name] == download.per_class:
            continue
        if member.file_size > _LARGEST_MEMBER:
            raise SketchExplainError(f"{address}: {path} is too large to be a sketch")
        if not (download.folder / path).exists():
            download.save(str(path), archive.read(member))
        counts[name] += 1
    return counts


def _drawings_in(archive: zipfile.ZipFile, suffix: str) -> dict[zipfile.ZipInfo, PurePosixPath]:
    """Each drawing's `CLASS/FILE`. Only a member's last two names are used, so none can lead out of the folder."""
    paths = {}
    for member in archive.infolist():
        names = PurePosixPath(member.filename.replace("\\", "/")).parts[-2:]
        is_plain = len(names) == 2 and not any(name.startswith((".", "/")) or ":" in name for name in names)
        if is_plain and names[1].endswith(suffix):
            paths[member] = PurePosixPath(*names)
    return paths


SOURCES = [
    DataSource(
        "quickdraw",
        f"Google's QuickDraw: 345 classes, of which the first {_QUICKDRAW_PER_CLASS} drawings each by default.",
        "https://storage.googleapis.com/quickdraw_dataset/full/binary",
        "The Quick, Draw! Dataset, Google, CC BY 4.0",
        _fetch_quickdraw,
    ),
    DataSource(
        "tu-berlin",
        "The TU-Berlin sketches: 250 classes of 80 drawings.",
        "https://cybertron.cg.tu-berlin.de/eitz/projects/classifysketch",
        "Eitz, Hays and Alexa, 2012, CC BY 4.0",
        _fetch_tu_berlin,
        formats=("svg", "png"),
    ),
]
