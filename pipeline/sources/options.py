"""The options that say which source to read, and how."""

from typing import Literal

from pipeline.schema import Record, TaskKind

SplitChoice = Literal["default", "scaffold", "random", "stratified"]
FeatureChoice = Literal["all", "labels", "degree"]
Censored = Literal["bound", "missing"]


class SourceOptions(Record):
    """The options of `pipeline ingest`, as docs/data.md describes them."""

    dataset: str
    data_root: str = "data"
    split: SplitChoice = "default"
    split_seed: int = 0
    split_column: str | None = None
    features: FeatureChoice = "all"
    smiles_column: str | None = None
    targets: tuple[str, ...] = ()
    task: TaskKind | None = None
    censored: Censored | None = None
    labelled: bool = True  # False skips the labels, which prediction has no use for

    def over(self, previous: "SourceOptions") -> "SourceOptions":
        """The previous options, changed by those that were given here."""
        given = self.model_dump(exclude_unset=True, exclude={"dataset"})
        if "split" in given or "split_column" in given:
            given = {"split": "default", "split_column": None, **given}
        return previous.model_copy(update=given)
