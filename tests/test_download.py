import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from helpers import HOUSE, binary_record

import sketchexplain as sx
from sketchexplain.data import fetching


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if self.path not in server.files:
            return self.send_error(404)
        body = whole = server.files[self.path]
        span = self.headers["Range"]
        self.send_response(206 if span else 200)
        if span:
            first, last = map(int, span.removeprefix("bytes=").split("-"))
            body = whole[first : last + 1]
            self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(whole)}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        server.cuts -= 1
        server.sent += self.wfile.write(body[:70] if server.cuts >= 0 else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setattr(fetching, "RETRY_WAITS", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    records = binary_record(HOUSE[:1], recognised=False) + binary_record(HOUSE)
    server.files, server.cuts, server.sent = {"/cell%20phone.bin": records * 20}, 0, 0
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def quickdraw(mirror, count, name="cell_phone"):
    return "data", "download", "quickdraw", "--classes", name, "--per-class", count, "--url", mirror.url, "--out", "d"


def test_a_download_survives_cut_connections_and_can_be_extended(mirror, cli):
    mirror.cuts = 2
    for count in (3, 5):
        cli(*quickdraw(mirror, count))
        assert [(sketch.label, sketch.stroke_count) for sketch in sx.read("d")] == [("cell phone", 3)] * count


def test_a_failed_download_leaves_no_file(mirror, cli):
    mirror.cuts = 9
    assert "the download failed" in cli.error(*quickdraw(mirror, 3))
    assert "404" in cli.error(*quickdraw(mirror, 3, "sun"))
    assert "nearest names are: sun" in cli.error(*quickdraw(mirror, 3, "sunn"))
    assert not [path for path in Path().rglob("*") if path.is_file()]


def test_tu_berlin_fetches_only_the_members_asked_for(mirror, cli):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in ("svg/cat/1.svg", "svg/cat/2.svg", "../3.svg"):
            archive.writestr(name, name)
        archive.writestr("svg/dog/4.svg", np.random.default_rng(0).bytes(2_000_000))
    mirror.files["/sketches_svg.zip"] = packed.getvalue()
    cli("data", "download", "tu-berlin", "--classes", "cat", "--url", mirror.url, "--out", "d")
    assert sorted(map(str, Path().rglob("*.svg"))) == ["d/cat/1.svg", "d/cat/2.svg"] and mirror.sent < 500_000


def test_a_download_replaces_nothing_and_stays_in_its_folder(mirror, cli):
    Path("d").mkdir()
    Path("d/cell phone.bin").write_bytes(binary_record(HOUSE[:2]))
    assert "is not overwritten" in cli.error(*quickdraw(mirror, 3))
    assert Path("d/cell phone.bin").read_bytes() == binary_record(HOUSE[:2])
    download = sx.Download(Path("d"), mirror.url, None, None, None, lambda count: None)
    assert download.get("cell phone.bin") == mirror.files["/cell%20phone.bin"]
    with pytest.raises(sx.SketchExplainError, match="inside its folder"):
        download.save("../sun.bin", b"")


def test_an_unknown_source_or_format_names_the_known_ones(mirror, cli):
    assert "nearest names are: quickdraw" in cli.error("data", "download", "quikdraw", "--url", mirror.url)
    assert "svg or png" in cli.error("data", "download", "tu-berlin", "--format", "gif", "--url", mirror.url)
