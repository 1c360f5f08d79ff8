"""Build and train every cell of a table of results."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from pipeline.build import build
from pipeline.errors import KdeckError
from pipeline.schema import Record, validate
from pipeline.sources.options import SourceOptions
from pipeline.store.reader import Cache
from train.config import Count
from train.config_files import Settings, find_config, read_layers, resolve
from train.experiment import train_repeats
from train.run_folder import RunFolder


class Table(Record):
    """Attributes:
    datasets: each one's name in the cache, and its options for `pipeline ingest`.
    configs: names of files in configs/paper/ or configs/.
    cards: stored for each graph.
    settings: changes to all the configs.
    """

    datasets: dict[str, dict[str, Any]]
    configs: list[str]
    ks: list[str]
    cards: Count = 32
    folds: Count | None = None
    repeats: Count = 1
    settings: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies defaults)

    @classmethod
    def read(cls, path: Path) -> "Table":
        """A key of the file replaces, whole, that of the file that it extends."""
        return validate(cls, {key: v for layer in read_layers(path) for key, v in layer.items()})

    def narrowed(
        self, datasets: Sequence[str], configs: Sequence[str], ks: Sequence[str]
    ) -> "Table":
        for wanted, known in ((datasets, self.datasets), (configs, self.configs)):
            if unknown := set(wanted) - set(known):
                raise KdeckError(f"the table has no '{unknown.pop()}', only: {', '.join(known)}")
        chosen = {name: self.datasets[name] for name in datasets or self.datasets}
        return self.model_copy(
            update={"datasets": chosen, "configs": configs or self.configs, "ks": ks or self.ks}
        )


def named_layers(stem: str) -> list[Settings]:
    paper = find_config(Path(f"configs/paper/{stem}.yaml"))
    return read_layers(paper if paper.exists() else Path(f"configs/{stem}.yaml"))


def reproduce(
    table: Table, cache: str, data_root: str, out: Path, changes: Settings
) -> list[RunFolder]:
    """Finished runs in `out` are kept and stopped ones resume, so this can be run again."""
    runs = []
    for name, options in table.datasets.items():
        source = validate(SourceOptions, {"dataset": name, "data_root": data_root, **options})
        build(source, cache, name, table.ks, table.cards, keep_options=False)
        for stem, k in product(table.configs, table.ks):
            layers = named_layers(stem)
            config = resolve([*layers, table.settings, changes, {"dataset": name, "k": k}])
            folder = out / name / stem / config.k
            runs += train_repeats(Cache(cache), config, folder, table.folds, table.repeats)
    return runs
