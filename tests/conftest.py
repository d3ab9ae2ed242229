import json
import os
from pathlib import Path

# Two workers share the machine, so each takes one core. Nothing may reach a model hub.
os.environ |= {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1", "MPLBACKEND": "agg"}

import pytest
from click.testing import CliRunner
from helpers import write_shapes

from sketchexplain_cli.main import main


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SKETCHEXPLAIN_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def private_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


_DATA = os.environ.get("SKETCHEXPLAIN_TEST_DATA") and Path(os.environ["SKETCHEXPLAIN_TEST_DATA"]).absolute()


@pytest.fixture(scope="session")
def real_data():
    if not _DATA:
        pytest.skip("SKETCHEXPLAIN_TEST_DATA does not name the folder of real drawings")
    return _DATA


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """A folder of three classes that any model learns in a few steps."""
    return write_shapes(tmp_path_factory.mktemp("shapes"), 41)


class Command:
    def __call__(self, *arguments, stdin=None):
        result = self.attempt(*arguments, stdin=stdin)
        assert result.exit_code == 0, result.output
        return result.stdout

    def attempt(self, *arguments, stdin=None):
        return CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)

    def json(self, *arguments, stdin=None):
        return [json.loads(line) for line in self(*arguments, "--json", stdin=stdin).splitlines()]

    def error(self, *arguments):
        result = self.attempt(*arguments)
        assert result.exit_code != 0, result.output
        return result.stderr


@pytest.fixture
def cli():
    return Command()
