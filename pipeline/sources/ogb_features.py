"""OGB's vocabulary of atom and bond features."""

import sys

# Without this, importing ogb starts a thread that asks PyPI for its latest version.
sys.modules.setdefault("outdated", None)  # type: ignore[arg-type]

from ogb.utils import features  # noqa: E402

from pipeline.schema import Features, Schema  # noqa: E402

VOCABULARY = features.allowable_features

MOLECULE_SCHEMA = Schema(
    encoding="ogb",
    vertex=Features(categories=features.get_atom_feature_dims()),
    edge=Features(categories=features.get_bond_feature_dims()),
)
