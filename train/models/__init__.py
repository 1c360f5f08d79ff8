"""One file a backbone or reconstruction model."""

from pipeline.schema import Schema
from train.config import Config
from train.models.base import GraphModel
from train.models.full_reconstruction import FullReconstruction
from train.models.isomorphism_types import IsomorphismTypes
from train.models.reconstruction_gnn import ReconstructionGnn

_KINDS: dict[str, type[GraphModel]] = {
    "gnn": ReconstructionGnn,
    "types": IsomorphismTypes,
    "full": FullReconstruction,
}


def make_model(config: Config, schema: Schema, outputs: int) -> GraphModel:
    return _KINDS[config.model.kind](config.model, config.card_size, schema, outputs)
