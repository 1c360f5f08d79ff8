import pytest
import torch
from typer.testing import CliRunner

import pipeline.cli
import train.cli
from pipeline.sources import source
from tests.helpers import write_ogb

# The test models are tiny, and more threads only slow them down.
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def own_folder_and_no_real_hosts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("KDECK_OGB_URL", "KDECK_TU_URL"):
        monkeypatch.setenv(variable, (tmp_path / "no-mirror").as_uri())


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(source, "GRAPHS_A_SHARD", 16)


@pytest.fixture
def toy(tmp_path, small_shards):
    """60 graphs in 4 shards, as data/ogbg_molhiv. Gives the graphs and their labels."""
    return write_ogb(tmp_path / "data/ogbg_molhiv")


def _command_line(app):
    def invoke(line, fails=False):
        result = CliRunner().invoke(app, line, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return invoke


@pytest.fixture
def run_pipeline():
    return _command_line(pipeline.cli.app)


@pytest.fixture
def run_train():
    return _command_line(train.cli.app)
