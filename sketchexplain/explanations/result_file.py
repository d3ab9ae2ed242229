"""The format of result files: a NumPy `.npz` of plain arrays with a JSON manifest. Reading one runs no code from it."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import numpy as np

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.explanations.parts.part import Part
from sketchexplain.registry import installed
from sketchexplain.sketches.sketch import Sketch

# Version 2 only added fields, so a file of version 1 opens with their defaults.
FORMAT_VERSION = 2


def result_bytes(values: Mapping[str, Any]) -> bytes:
    """The file that holds an explanation's fields."""
    arrays: dict[str, Any] = {}

    def described(value: Sketch | Part, prefix: str) -> dict[str, Any]:
        """The plain fields; arrays are set aside under `prefix`."""
        own = {field.name: getattr(value, field.name) for field in fields(value)}
        arrays.update({f"{prefix}.{name}": item for name, item in own.items() if isinstance(item, np.ndarray)})
        return {name: item for name, item in own.items() if not isinstance(item, np.ndarray)}

    parts = values["parts"]
    manifest = {"format_version": FORMAT_VERSION, **values}
    manifest["sketch"] = described(values["sketch"], "sketch")
    manifest["parts"] = [{"kind": part.kind} | described(part, f"part{place}") for place, part in enumerate(parts)]
    manifest["plugins"] = {part.kind: _plugin_of(part) for part in parts}
    buffer = io.BytesIO()
    np.savez(buffer, **arrays, manifest=np.array(json.dumps(manifest).encode()))
    return buffer.getvalue()


def result_fields(path: PathLike) -> dict[str, Any]:
    """The fields of the explanation in a file. Call it within `naming_damage`."""
    with np.load(path, allow_pickle=False) as archive:
        manifest = json.loads(archive["manifest"].item())
        if (version := manifest.pop("format_version")) > FORMAT_VERSION:
            raise SketchExplainError(f"{path}: format version {version} needs a newer sketchexplain")
        plugins = manifest.pop("plugins", {})

        def arrays(prefix: str) -> dict[str, Any]:
            return {key.partition(".")[2]: archive[key] for key in archive if key.startswith(f"{prefix}.")}

        parts = []
        for place, plain in enumerate(manifest["parts"]):
            kind = plain.pop("kind")
            parts.append(_part_type(kind, plugins.get(kind), path)(**plain, **arrays(f"part{place}")))
        sketch = Sketch(**manifest["sketch"], **arrays("sketch"))
    if not all(part.fits(sketch) for part in parts):
        raise ValueError("a part does not fit the sketch")
    return manifest | {"sketch": sketch, "parts": tuple(parts), "notes": tuple(manifest["notes"])}


@contextmanager
def naming_damage(path: PathLike) -> Iterator[None]:
    """Turns the many errors that a damaged file can raise into one that names it."""
    try:
        yield
    except SketchExplainError:
        raise
    except FileNotFoundError:
        raise SketchExplainError(f"{path}: no such file") from None
    except (ValueError, KeyError, TypeError, AttributeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise SketchExplainError(f"{path}: damaged, or not a sketchexplain result file") from None


def _plugin_of(part: Part) -> str:
    """The package that offers this kind of part, or else the module that defines it."""
    entry = installed().entries("parts").get(part.kind)
    return entry.plugin.partition(":")[0] if entry else type(part).__module__


def _part_type(kind: str, plugin: str | None, path: PathLike) -> type[Part]:
    entry = installed().entries("parts").get(kind)
    if entry is None:
        owner = f"the plugin {plugin}" if plugin else "the plugin that made it"
        raise SketchExplainError(
            f"{path}: it holds a part of the kind {kind!r}, which no installed plugin offers. Install {owner}, "
            "which must list the kind in its hook sketchexplain_parts"
        )
    return entry.item
