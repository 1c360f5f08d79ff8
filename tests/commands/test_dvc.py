"""The real dvc.yaml, through `dvc repro`, on one dataset and one k."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import yaml

from tests.helpers import ROOT, environment, load, serve, shell, snapshot, write_ogb, zipped


def edit(path, **changes):
    Path(path).write_text(yaml.safe_dump(yaml.safe_load(Path(path).read_text()) | changes))


def kill_when_a_shard_appears(command, folder):
    before = set(folder.glob("*.zarr"))
    process = subprocess.Popen(command.split(), env=environment(), start_new_session=True)
    while set(folder.glob("*.zarr")) <= before:
        assert process.poll() is None
        time.sleep(0.001)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def test_the_pipeline_rebuilds_what_changed_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    (clone := tmp_path / "clone").mkdir()
    monkeypatch.chdir(clone)
    for name in ("pipeline", "train", "configs"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("kernels-*"))
    monkeypatch.setenv("PYTHONSAFEPATH", "1")  # run the checkout's code, whose kernels are compiled
    for name in (
        "dvc.yaml",
        ".dvcignore",
        ".gitignore",
        ".dvc/config",
        ".dvc/.gitignore",
        "data/README.md",
    ):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, name)
    edit("configs/pipeline.yaml", datasets=["csl"], ks=["n-2"])
    edit("configs/default.yaml", when={"dataset=csl": {"train": {"epochs": 1, "eval_cards": 2}}})
    shell("git init -q && git config user.name t && git config user.email t@example.org", clone)

    def stages(command):
        return set(re.findall(r"Running stage '(\w+)", shell(command, clone).stdout))

    assert stages("dvc repro") == {"ingest", "deck", "train", "baseline", "report"}
    assert "| csl " in Path("reports/dvc/report.md").read_text()
    assert stages("dvc repro") == set()
    assert "runs/dvc/csl/n-2/metrics.json" in shell("dvc metrics show", clone).stdout
    shell("dvc plots show", clone)
    assert "history.csv" in Path("dvc_plots/index.html").read_text()

    shell("git add -A && git commit -qm start", clone)
    assert stages("dvc exp run train -S configs/default.yaml:model.layers=2") == {"train"}
    assert yaml.safe_load(Path("runs/dvc/csl/n-2/config.yaml").read_text())["model"]["layers"] == 2

    edit("configs/pipeline.yaml", ingest={"split": "random", "split_seed": 0})
    assert stages("dvc repro train") == {"ingest", "train"}

    deck = Path("shards/csl/decks/n-2")
    shards = set(deck.glob("*.zarr"))
    edit("configs/pipeline.yaml", deck={"cards": 32, "seed": 1})
    kill_when_a_shard_appears("dvc repro train", deck)
    assert load("csl", "n-2").graphs.size == 150
    assert stages("dvc repro train") == {"deck", "train"}
    assert not shards & set(deck.glob("*.zarr"))

    built = snapshot("shards/csl/decks")
    shell(f"dvc remote add --default store {tmp_path}/remote && dvc push", clone)
    for folder in ("shards", "runs", ".dvc/cache"):
        shutil.rmtree(folder)
    shell("dvc pull && pipeline verify", clone)
    assert snapshot("shards/csl/decks") == built

    write_ogb(tmp_path / "server/pcba", tasks=128)
    with serve({"pcba.zip": zipped(tmp_path / "server/pcba")}) as (url, _):
        shell("typer pipeline build-deck --dataset ogbg-molpcba --k n-1", clone, KDECK_OGB_URL=url)
    result = json.loads(shell("python -m train --cache shards/", clone).stdout)
    assert (result["dataset"], result["k"], result["metric"]) == ("ogbg-molpcba", "n-1", "ap")
