"""Builds that are killed, run out of disk, run twice at once or meet other people's files."""

import errno
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from pipeline.errors import KdeckError
from pipeline.store.folder import Folder
from pipeline.store.format import FORMAT
from tests.helpers import environment, load, snapshot, write_ogb

BUILD = "build-deck --dataset ogbg-molhiv --k n-1 --cards 4 --workers 1"


def content(cache):
    graphs, deck, targets = load("ogbg-molhiv", "n-1", cache)
    return [array.tobytes() for array in (*graphs, *deck, targets)]


@pytest.mark.parametrize("change", ["source", "seed"])
def test_a_kill_at_any_point_leaves_the_old_cache_or_the_new(
    small_shards, run_pipeline, monkeypatch, change
):
    write_ogb(Path("data/ogbg_molhiv"), count=20)
    run_pipeline(BUILD)
    old = content("shards")
    if change == "source":
        write_ogb(Path("data/ogbg_molhiv"), count=24, seed=1)
    line, states = f"{BUILD} --seed 1", []

    def after_copying_the_cache(operation):
        def run(*arguments):
            states.append(shutil.copytree("shards", f"killed{len(states)}"))
            return operation(*arguments)

        return run

    # Files change only by these two, so a copy made before each is what kill -9 there would leave.
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", after_copying_the_cache(Path.replace))
        patch.setattr(Folder, "remove", after_copying_the_cache(Folder.remove))
        run_pipeline(line)
    new = content("shards")
    is_new = [[old, new].index(content(state)) for state in states]
    assert is_new == sorted(is_new) and set(is_new) == {0, 1}
    for state in [*states[:-12:5], *states[-12:]]:
        finished = {
            p: p.stat().st_ino
            for p in Path(state).glob("**/*.zarr/*/c.*")
            if p.suffix != ".partial"
        }
        run_pipeline(f"{line} --cache {state}")
        assert snapshot(state) == snapshot("shards")
        assert all(path.stat().st_ino == inode for path, inode in finished.items() if path.exists())


def start(line):
    return subprocess.Popen(
        ["pipeline", *line.split()], env=environment(), stdout=subprocess.DEVNULL
    )


def test_a_real_kill_and_then_two_builds_at_once(run_pipeline):
    line = "build-deck --dataset csl-900 --k half --cards 200"
    build = start(line)
    while not list(Path("shards/csl-900/decks/half").glob("*.zarr")):
        assert build.poll() is None
        time.sleep(0.005)
    build.send_signal(signal.SIGKILL)
    assert build.wait() == -signal.SIGKILL
    assert "manifest.json is missing" in run_pipeline("verify", fails=True).stdout
    builds = [start(f"{line} --seed {seed}") for seed in (0, 1)]
    assert [build.wait() for build in builds] == [0, 0]
    run_pipeline("verify")
    run_pipeline(line)
    run_pipeline(f"{line} --cache unbroken")
    assert snapshot("shards") == snapshot("unbroken")


@pytest.mark.parametrize("files_that_fit", [0, 30, 75])
def test_a_full_disk_is_reported_and_loses_nothing(toy, run_pipeline, monkeypatch, files_that_fit):
    run_pipeline(BUILD)
    old, written, open_file = content("shards"), [], Path.open
    write_ogb(Path("data/ogbg_molhiv"), count=80, seed=1)

    def open_until_full(path, mode="r", *rest, **options):
        if path.suffix == ".partial" and len(written) >= files_that_fit:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        written.extend([path] * (path.suffix == ".partial"))
        return open_file(path, mode, *rest, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_until_full)
        assert "No space left on device: '" in run_pipeline(BUILD, fails=True).stderr
    assert content("shards") == old
    run_pipeline(BUILD)
    run_pipeline(f"{BUILD} --cache unbroken")
    assert snapshot("shards") == snapshot("unbroken")


def test_a_build_touches_only_what_it_wrote(toy, run_pipeline):
    names = [
        "notes.txt",
        "graphs/plot.png",
        "graphs/00001.zarr/x",
        "labels/a.parquet",
        "decks/n-1/b.partial",
    ]
    for name in names:
        (path := Path("work/mine", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    before = snapshot("work")
    for seed in (0, 1):
        run_pipeline(f"{BUILD} --cache work --name mine --seed {seed}")
    assert before.items() <= snapshot("work").items()

    (theirs := Path("work/other/labels/manifest.json")).parent.mkdir(parents=True)
    theirs.write_text('{"mine": true}')
    assert (
        "not written by kdeck"
        in run_pipeline(f"{BUILD} --cache work --name other", fails=True).stderr
    )
    assert snapshot("work/other") == {"labels/manifest.json": b'{"mine": true}'}


def test_200_corruptions_never_change_a_batch_silently_and_are_named(toy, run_pipeline):
    write_ogb(Path("data/ogbg_molbace"), seed=5)
    run_pipeline(f"{BUILD} --dataset ogbg-molbace --cache other")
    run_pipeline(BUILD)
    root, intact, expected = (
        Path("shards/ogbg-molhiv"),
        snapshot("shards/ogbg-molhiv"),
        content("shards"),
    )
    files = [name for name, data in intact.items() if data]
    manifests = [name for name in files if name.endswith("manifest.json")]
    for seed in range(200):
        random = np.random.default_rng(seed)
        name = str(random.choice(manifests if seed % 4 == 0 else files))
        data, damage, touched = bytearray(intact[name]), seed % 5, [name]
        if damage == 0:
            data[random.integers(len(data))] ^= 1 << random.integers(8)
            (root / name).write_bytes(data)
        elif damage == 1:
            (root / name).write_bytes(data[: random.integers(len(data))])
        elif damage == 2:
            (root / name).unlink()
        elif damage == 3:
            alike = [f for f in files if Path(f).suffix == Path(name).suffix and intact[f] != data]
            touched.append(other := str(random.choice(alike)))
            (root / name).write_bytes(intact[other])
            (root / other).write_bytes(data)
        else:
            name, touched = "decks/n-1/manifest.json", ["decks/n-1/manifest.json"]
            shutil.copytree("other/ogbg-molbace/decks", root / "decks", dirs_exist_ok=True)
        report = run_pipeline("verify", fails=True).stdout
        assert any(str(root / path) in report for path in touched)
        try:
            assert content("shards") == expected and "split-" in name
        except KdeckError as error:
            assert str(root) in str(error)
        for path in touched:
            (root / path).write_bytes(intact[path])


def test_a_newer_format_is_neither_read_nor_replaced(toy, run_pipeline):
    run_pipeline(BUILD)
    manifest = Path("shards/ogbg-molhiv/graphs/manifest.json")
    newer = manifest.read_text().replace(
        f'"kdeck_format": {FORMAT}', f'"kdeck_format": {FORMAT + 1}'
    )
    manifest.write_text(newer)
    for line in ("inspect", BUILD):
        assert "upgrade kdeck" in run_pipeline(line, fails=True).stderr
    assert manifest.read_text() == newer
