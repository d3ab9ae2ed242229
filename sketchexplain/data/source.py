"""What a data source provides, and downloading from one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike, atomically
from sketchexplain.data.fetching import OnBytes, retrying, whole_file
from sketchexplain.registry import installed


@dataclass(frozen=True)
class Download:
    """What a user asked of a data source, and the means to fetch and save it.

    `classes` and `per_class` are None where the source's own default is wanted. `url` is the source's folder on the
    web, or the user's mirror of it. `on_bytes(count)` moves the progress bar.
    """

    folder: Path
    url: str
    classes: Sequence[str] | None
    per_class: int | None
    format: str | None
    on_bytes: OnBytes

    def address(self, name: str) -> str:
        """The web address of the file `name` in the source's folder."""
        return f"{self.url.rstrip('/')}/{quote(name)}"

    def get(self, name: str) -> bytes:
        """The content of the file `name` in the source's folder. A failure that may pass is tried again."""
        return retrying(self.address(name), whole_file, self.on_bytes)

    def save(self, name: str, content: bytes) -> None:
        """Writes `folder/name`, whole or not at all. A file that is there may be extended, but is never replaced."""
        relative = PureWindowsPath(name)  # it takes both kinds of slash, and knows drives
        if relative.anchor or ".." in relative.parts:
            raise SketchExplainError(f"{name}: a download's file must lie inside its folder")
        path = self.folder.joinpath(*relative.parts)
        earlier = path.read_bytes() if path.exists() else None
        if earlier is not None and earlier.startswith(content):
            return
        if earlier is not None and not content.startswith(earlier):
            raise SketchExplainError(f"{path}: holds other drawings, and is not overwritten; choose another folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomically(path) as scratch:
            scratch.write_bytes(content)


@dataclass(frozen=True)
class DataSource:
    """A data set for `data download`, as the hook `sketchexplain_data_sources` offers it.

    `fetch(download)` saves the sketches and returns the count of each class. `url` is the data
    set's folder on the web, `credit` names its makers and licence, and the first of `formats`, if any, is the default.
    """

    name: str
    summary: str
    url: str
    credit: str
    fetch: Callable[[Download], Mapping[str, int]]
    formats: tuple[str, ...] = ()


def download_data(
    source: str,
    out: PathLike | None = None,
    *,
    classes: Sequence[str] | None = None,
    per_class: int | None = None,
    format: str | None = None,
    url: str | None = None,
    on_bytes: OnBytes = lambda count: None,
) -> dict[str, int]:
    """Fetches part or all of a public data set into the folder `out`, and returns the count of each class.

    Call it again to finish or extend a download. `out` is the source's name by default, and `url` names a mirror.

        sx.download_data("quickdraw", "data", classes=["sun", "car"], per_class=500)
    """
    chosen: DataSource = installed().get("data_sources", source)
    if format and chosen.formats and format not in chosen.formats:
        raise SketchExplainError(f"{source} comes as {' or '.join(chosen.formats)}, not as {format}")
    if per_class is not None and per_class < 1:
        raise SketchExplainError(f"per_class must be at least 1, not {per_class}")
    folder = Path(out or source)
    if folder.exists() and not folder.is_dir():
        raise SketchExplainError(f"{folder}: this is a file, and a download needs a folder")
    format = format or next(iter(chosen.formats), None)
    return dict(chosen.fetch(Download(folder, url or chosen.url, classes, per_class, format, on_bytes)))
