"""The settings of a run. configs/default.yaml gives each one's default and meaning.

A stored run has only the keys of its release, so a key added later needs a default here: the value
that keeps those runs as they were.
"""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pipeline.cards.size import CardSize
from pipeline.schema import Metric, Record

Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, lt=1)]


class GinConfig(Record):
    aggregation: Literal["sum", "mean", "max"]
    learn_epsilon: bool
    mlp_layers: Literal[1, 2]
    expansion: Count


class PnaConfig(Record):
    towers: Count


class ModelConfig(Record):
    kind: Literal["gnn", "types", "full"]
    backbone: Literal["gin", "gcn", "pna"]
    layers: Count
    width: Count
    gin: GinConfig
    pna: PnaConfig
    residual: bool
    last_activation: bool
    jumping_knowledge: Literal["last", "sum", "concat"]
    readout: Literal["mean", "sum", "mean_and_sum"]
    dropout: Probability
    dropout_mask: Literal["class", "vertex"]
    phi_layers: Natural
    rho_layers: Natural
    head_dropout: Probability
    pooling: Literal["mean", "scaled_sum"]
    join_graph: bool
    blank_unseen: bool
    left_out: Literal["delete", "mark"] = "delete"
    precision: Literal["float32", "bfloat16"] = "float32"

    @model_validator(mode="after")
    def _towers_divide_the_width(self) -> Self:
        if self.backbone == "pna" and self.width % self.pna.towers:
            raise ValueError(f"{self.pna.towers} towers do not divide the width {self.width}")
        return self

    @model_validator(mode="after")
    def _only_a_gnn_marks_or_rounds(self) -> Self:
        if self.kind != "gnn" and (self.left_out, self.precision) != ("delete", "float32"):
            raise ValueError(f"kind={self.kind} takes neither left_out=mark nor bfloat16")
        return self


class TrainConfig(Record):
    epochs: Count
    patience: Count | Literal["auto"] | None
    batch_size: Count
    steps_per_epoch: Count | None
    cards: Count | None
    eval_cards: Count | None
    eval_batch_size: Count
    lr: Annotated[float, Field(gt=0)]
    schedule: Literal["constant", "one_cycle", "halving"]
    halve_every: Count
    weight_decay: Annotated[float, Field(ge=0)] | None
    regression_loss: Literal["mse", "mae"]
    standardise_targets: bool
    metric: Metric | None
    norm_refresh_graphs: Natural
    vertex_budget: Count | None
    memory_gb: Annotated[float, Field(gt=0)]


class RuntimeConfig(Record):
    """How the work is done. These can change when a run resumes."""

    device: str
    threads: Count | None
    prefetch_threads: Count | None
    checkpoint_seconds: Annotated[float, Field(ge=0)]
    overlap_copies: bool = False
    cuda_graphs: bool = False


class Config(Record):
    dataset: Annotated[str, Field(coerce_numbers_to_str=True)]
    k: Annotated[str, BeforeValidator(lambda k: str(CardSize.parse(k)))]
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    folds: Annotated[int, Field(ge=3)] | None
    fold: Natural
    model: ModelConfig
    train: TrainConfig
    runtime: RuntimeConfig

    @model_validator(mode="after")
    def _fold_exists(self) -> Self:
        if self.fold >= (self.folds or 1):
            raise ValueError(f"there is no fold {self.fold} among {self.folds or 0} folds")
        return self

    @property
    def card_size(self) -> CardSize:
        return CardSize.parse(self.k)
