import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import ROOT

import sketchexplain as sx
from sketchexplain.readers.reading import EXAMPLES
from sketchexplain.registry import Registry

SESSION = """
import sys
import sketchexplain
from sketchexplain.testing import check_explainer
from sketchexplain_cli.main import main
assert sketchexplain.__file__.startswith(sys.prefix)
check_explainer("leave-one-out")
main("explain --method leave-one-out --relative --limit 1 --json --out out".split(), standalone_mode=False)
main(["score", sys.argv[1], *"--method leave-one-out --metric stroke-deletion --json".split()], standalone_mode=False)
"""


def test_the_wheel_and_the_example_plugin_work_in_a_new_environment():
    """The environment holds only the two wheels, and borrows the libraries rather than fetch them again."""
    venv.create("env")
    python, packages = Path("env/bin/python").absolute(), next(Path("env").glob("lib/*/site-packages"))
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
    plugin = shutil.copytree(ROOT / "plugins/example", Path("example").absolute())
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "--no-index", ROOT, plugin], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", packages, *Path().glob("*.whl")], check=True)
    assert {path.name.removesuffix(".py") for path in packages.iterdir() if "-" not in path.name} - {
        "bin",
        "__pycache__",
    } == {f"sketchexplain{part}" for part in ("", "_cli", "_plugins", "_leave_one_out")}
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    done = subprocess.run([python, "-c", SESSION, EXAMPLES], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    explained, own, random, _ = map(json.loads, done.stdout.splitlines())
    assert explained["options"] == {"relative": True} and Path("out/0001-sun-leave-one-out-strokes.png").exists()
    assert own["value"] < random["value"]


def offering(package, *methods):
    holder = type("Plugin", (), {"sketchexplain_explainers": staticmethod(sx.hookimpl(lambda: list(methods)))})
    return SimpleNamespace(name="entry", dist=SimpleNamespace(name=package), load=lambda: holder)


@dataclass(frozen=True)
class Mine(sx.Explainer):
    name = summary = "mine"
    result: str = sx.option("nan", "What to get wrong.")

    def explain(self, batch):
        return {"nan": [sx.Heatmap([[float("nan")]])], "short": [sx.StrokeScores([1])], "none": [], "raw": [3]}[
            self.result
        ]


def test_a_broken_plugin_or_a_clash_is_named_and_the_rest_works():
    broken = SimpleNamespace(name="entry", dist=SimpleNamespace(name="broken"), load=lambda: 1 / 0)
    registry = Registry([offering("another", type("Rival", (Mine,), {})), broken, offering("sketchexplain", Mine)])
    assert registry.get("explainers", "mine") is Mine
    failure, clash = registry.problems
    assert "broken:entry failed to load" in failure and "sketchexplain:entry and another:entry both offer" in clash


@pytest.mark.parametrize(
    ("result", "message"), [("nan", "NaN"), ("short", "sketch of 9 strokes"), ("none", "0 results"), ("raw", "parts")]
)
def test_a_wrong_result_is_blamed_on_its_method(result, message):
    with pytest.raises(sx.SketchExplainError, match=f"mine gave .*{message}"):
        sx.explain(None, Mine, limit=1, result=result)
