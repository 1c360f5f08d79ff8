"""Train one run, or one for each fold and seed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipeline.progress import log
from pipeline.store.reader import Cache
from train.config import Config
from train.config_files import Settings, resolve
from train.data.stream import Stream
from train.ranks import join_ranks
from train.run_folder import RunFolder, RunRecord, new_folder, settings_fingerprint
from train.trainer import Trainer


def choose_config(cache: Cache, file_layers: Sequence[Settings], flags: Settings) -> Config:
    """Take the dataset and k from the flags, else the config file, else the last deck built by
    hand, else the default recipe; and say which."""
    join_ranks()  # first, so that only one of them logs
    ranked = [*(("the config", layer) for layer in file_layers), ("the command line", flags)]
    given = {key for _, layer in ranked for key in layer}
    if not given >= {"dataset", "k"} and (last := cache.last_deck()):
        ranked.insert(0, ("the last build-deck", last.model_dump()))
    config = resolve([layer for _, layer in ranked])
    origin = {key: name for name, layer in ranked for key in layer}
    log.info(
        "Dataset %s (from %s), k = %s (from %s)",
        *(config.dataset, origin.get("dataset", "the defaults")),
        *(config.k, origin.get("k", "the defaults")),
    )
    return config


def default_folder(config: Config) -> Path:
    return join_ranks().decide(lambda: new_folder(Path("runs") / f"{config.dataset}-{config.k}"))


def train_run(
    cache: Cache, config: Config, out: Path | None = None, overwrite: bool = False
) -> RunFolder:
    """Train in `out`, by default a new folder. A stopped run resumes; a finished one is kept."""
    stream = Stream(cache.dataset(config.dataset), config)
    trainer = Trainer(stream)
    record = RunRecord(
        settings=settings_fingerprint(config.model_dump()),
        data=stream.fingerprint,
        features=stream.dataset.graphs.features,
        task=stream.task,
        cards=stream.deck.cards if stream.deck else 1,
        deck_seed=stream.deck.seed if stream.deck else 0,
    )
    ranks = trainer.ranks
    run = RunFolder(out or default_folder(config), writable=ranks.writes)
    with run.locked():
        if ranks.decide(lambda: run.claim(record, config, overwrite)):
            log.info("%s is already finished", run.path)
            return run
        log.info("Training on %s in %s; pass that as --out to resume", trainer.device, run.path)
        metrics: dict[str, Any] = trainer.fit(run)
        run.finish({**metrics, "dropout_mask": config.model.dropout_mask})
        ranks.gather(None)  # the others wait until the files are there
    return run


def train_repeats(
    cache: Cache,
    config: Config,
    out: Path,
    folds: int | None,
    repeats: int,
    overwrite: bool = False,
) -> list[RunFolder]:
    """One run in a folder below `out` for each of `folds` folds and `repeats` seeds."""
    runs = []
    for seed in range(config.seed, config.seed + repeats):
        for fold in range(folds) if folds else [config.fold]:
            name = f"seed{seed}-fold{fold}" if folds else f"seed{seed}"
            changes = {"seed": seed, "folds": folds or config.folds, "fold": fold}
            runs.append(train_run(cache, config.model_copy(update=changes), out / name, overwrite))
    return runs
