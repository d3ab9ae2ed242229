"""The cache changes how soon data arrives, and nothing else."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import HOUSE

import sketchexplain as sx
from sketchexplain.readers import cache

RECORDS = [
    {"word": "house", "drawing": HOUSE, "parts": ["wall", "roof", "door"]},
    {"word": "sun", "drawing": HOUSE[:1]},
]


@pytest.fixture(autouse=True)
def everything_is_cached(monkeypatch, private_folder):
    monkeypatch.setattr(cache, "SMALLEST_CACHED_BYTES", 0)
    monkeypatch.setenv("SKETCHEXPLAIN_CACHE", str(Path("cache").absolute()))
    Path("a.ndjson").write_text("nonsense\n" + "\n".join(map(json.dumps, RECORDS)))


def read_rightly():
    errors = []
    sketches = sx.read_set("a.ndjson", on_bad=errors.append)
    assert [(s.source, s.label, s.parts) for s in sketches] == [
        ("a.ndjson:2", "house", ("wall", "roof", "door")),
        ("a.ndjson:3", "sun", None),
    ]
    assert np.array_equal(sketches[0].points, sx.Sketch.from_drawing(HOUSE).points) and len(errors) == 1
    return sketches


def copies():
    return sorted(Path("cache").glob("*/*"))


def test_a_second_reading_is_mapped_and_a_changed_file_is_noticed():
    read_rightly()
    first = copies()
    assert isinstance(read_rightly().points.base, np.memmap) and copies() == first
    Path("a.ndjson").write_text(Path("a.ndjson").read_text().replace("house", "mouse"))
    assert sx.read_set("a.ndjson", on_bad=id)[0].label == "mouse" and len(copies()) == 1


@pytest.mark.parametrize("name", ["points", "pen_up", "offsets", "records", "names.json", "manifest.json"])
def test_damage_is_noticed_even_if_sizes_and_times_do_not_show_it(name, monkeypatch):
    monkeypatch.setattr(cache, "_state", lambda path: [path.stat().st_size])
    read_rightly()
    path = copies()[0] / name
    content = path.read_bytes()
    path.write_bytes(content.replace(b"house", b"mouse") if name == "names.json" else bytes(len(content)))
    read_rightly()
    assert len(copies()) == 1 and not path.exists()


def test_a_cache_that_cannot_be_made_or_fills_up_is_harmless(monkeypatch):
    Path("cache").write_text("a file is in the way")
    read_rightly()
    Path("cache").unlink()

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    read_rightly()
    assert not copies()


def test_it_works_where_mapped_files_can_be_neither_renamed_nor_deleted(monkeypatch):
    def in_use(*_, **__):
        raise PermissionError(errno.EACCES, "The file is being used by another process")

    with monkeypatch.context() as as_on_windows:
        as_on_windows.setattr(os, "rename", in_use)
        as_on_windows.setattr(os, "replace", in_use)
        as_on_windows.setattr(shutil, "rmtree", lambda *_, **__: None)
        for _ in range(3):
            read_rightly()
        assert len(copies()) == 1
        Path("a.ndjson").write_text(Path("a.ndjson").read_text() + "\n")
        read_rightly()
        assert len(copies()) == 2
    read_rightly()
    assert len(copies()) == 1


def test_a_cache_inside_the_data_is_not_data():
    read_rightly()
    errors = []
    assert len(sx.read_set(".", on_bad=errors.append)) == 2 and len(errors) == 1


def test_a_selection_with_no_sketches():
    assert [len(sx.read_set("a.ndjson", ["car"], on_bad=id)) for _ in range(2)] == [0, 0]
