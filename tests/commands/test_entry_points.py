import pytest

from tests.helpers import shell, snapshot


def test_the_three_spellings_are_one_program(tmp_path):
    programs = ["pipeline", "python -m pipeline", "typer pipeline"]
    for number, program in enumerate(programs):
        shell(f"{program} build-deck --dataset csl --k n-1 --cache cache{number}", tmp_path)
    assert snapshot("cache0") == snapshot("cache1") == snapshot("cache2") != {}


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("pipeline.cli, train.cli", "numpy, torch"),
        ("pipeline.build", "torch"),
        ("train.experiment", "dask, rdkit, dvc, torch_geometric"),
    ],
)
def test_imports_stay_light(tmp_path, module, unwanted):
    loaded = shell(f'python -c "import sys, {module}; print(*sys.modules)"', tmp_path).stdout
    assert not set(loaded.split()) & set(unwanted.split(", "))
