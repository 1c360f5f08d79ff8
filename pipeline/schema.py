"""What a dataset's features and targets mean."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from pipeline.errors import KdeckError

TaskKind = Literal["regression", "binary", "multiclass"]
Metric = Literal["rmse", "mae", "logmse", "rocauc", "ap", "acc"]


class Record(BaseModel):
    """An immutable, validated record in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


Validated = TypeVar("Validated", bound=Record)


def validate(kind: type[Validated], settings: Mapping[str, Any], hint: str = "") -> Validated:
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        faults = [
            f"  {'.'.join(map(str, fault['loc'])) or 'config'}: "
            + ("unknown key" if fault["type"] == "extra_forbidden" else fault["msg"])
            for fault in error.errors()
        ]
        raise KdeckError("\n".join(["invalid settings:", *faults, hint]).strip()) from error


class Features(Record):
    """The feature columns of vertices, or of edges.

    Attributes:
        categories: for each categorical column, how many codes it has.
        values: the number of continuous columns.
        vocabulary: where the source's labels were renumbered, each column's label for each code.
    """

    categories: tuple[int, ...] = ()
    values: int = 0
    vocabulary: tuple[tuple[int | str, ...], ...] = ()

    @property
    def columns(self) -> int:
        return len(self.categories) + self.values

    def words(self, column: int) -> Sequence[int | str]:
        """The source's label for each code."""
        return self.vocabulary[column] if self.vocabulary else range(self.categories[column])


class Schema(Record):
    """`encoding` says where the codes come from: OGB's atom and bond features, the source's own
    labels, or each vertex's degree in its graph."""

    encoding: Literal["ogb", "labels", "degree"] = "labels"
    vertex: Features = Features()
    edge: Features = Features()


class Task(Record):
    """What is predicted. A multiclass task has one target, the index of its class.

    Attributes:
        classes: for each target of a classification task, its class names by index.
    """

    kind: TaskKind
    metric: Metric
    targets: tuple[str, ...]
    classes: tuple[tuple[str, ...], ...] = ()

    @property
    def outputs(self) -> int:
        return len(self.classes[0]) if self.kind == "multiclass" else len(self.targets)
