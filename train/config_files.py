"""Resolve a run's settings: the default recipe, then a config file, then `--set`."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import yaml

from pipeline.cards.size import CardSize
from pipeline.errors import KdeckError
from pipeline.schema import validate
from train.config import Config

Settings = dict[str, Any]

_PACKAGE = Path(__file__).parent
# The wheel carries configs/ inside the package; a checkout has it at the top.
CONFIGS = next(p for p in (_PACKAGE / "configs", _PACKAGE.parent / "configs") if p.is_dir())


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Settings:
    merged = dict(base)
    for key, value in changes.items():
        # A section whose keys are all commented out reads as None.
        nested = isinstance(value, Mapping | None) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value or {}) if nested else value
    return merged


def find_config(path: Path) -> Path:
    """`configs/...` names a shipped config from any working directory."""
    shipped = CONFIGS.joinpath(*path.parts[1:])
    if not path.exists() and path.parts[:1] == ("configs",) and shipped.exists():
        return shipped
    return path


def read_yaml(path: Path) -> Settings:
    try:
        settings = yaml.safe_load(path.read_bytes())
    except FileNotFoundError:
        raise KdeckError(f"{path} does not exist") from None
    except yaml.YAMLError as error:
        raise KdeckError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(settings or {}, dict):
        raise KdeckError(f"{path} should hold lines of the form `key: value`")
    return settings or {}


def read_layers(path: Path, _within: tuple[Path, ...] = ()) -> list[Settings]:
    """The file's settings, after those of the files that it `extends`."""
    path = find_config(path)
    if path.resolve() in _within:
        raise KdeckError(f"{path} extends itself")
    settings = read_yaml(path)
    parents = settings.pop("extends", [])
    layers = []
    for parent in parents if isinstance(parents, list) else [parents]:
        beside = path.parent / str(parent)
        layers += read_layers(
            beside if beside.exists() else Path(str(parent)), (*_within, path.resolve())
        )
    return [*layers, settings]


def parse_assignments(assignments: Sequence[str]) -> Settings:
    """`["train.lr=0.01"]` as nested settings."""
    settings: Settings = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        try:
            value = yaml.safe_load(text)
        except yaml.YAMLError:
            equals = ""
        if not equals:
            raise KdeckError(f"--set {assignment}: expected key=value, such as train.lr=0.01")
        for part in reversed(key.strip().split(".")):
            value = {part: value}
        settings = merge(settings, value)
    return settings


def resolve(layers: Sequence[Settings]) -> Config:
    """Merge the layers over the default recipe. A layer's `when` sections, keyed `dataset=NAME`
    or `k=K`, apply on top of that layer where they match."""
    layers = [*read_layers(CONFIGS / "default.yaml"), *layers]
    plain = [{key: value for key, value in layer.items() if key != "when"} for layer in layers]
    chosen = reduce(merge, plain)
    facts = {f"dataset={chosen['dataset']}", f"k={CardSize.parse(chosen['k'])}"}
    settings: Settings = {}
    for layer, unconditional in zip(layers, plain, strict=True):
        settings = merge(settings, unconditional)
        for condition, changes in _conditions(layer).items():
            _reject_unknown_keys(changes, chosen, f"when.{condition}.")
            key, _, value = condition.partition("=")
            if f"{key}={CardSize.parse(value) if key == 'k' else value}" in facts:
                settings = merge(settings, changes)
    return validate(Config, settings, hint="configs/default.yaml lists every key.")


def _conditions(layer: Settings) -> dict[str, Settings]:
    conditions = layer.get("when") or {}
    if not isinstance(conditions, dict) or not all(
        str(condition).startswith(("dataset=", "k=")) and isinstance(changes, dict)
        for condition, changes in conditions.items()
    ):
        raise KdeckError("`when` should map `dataset=NAME` or `k=K` to settings")
    return conditions


def _reject_unknown_keys(changes: Settings, known: Settings, prefix: str) -> None:
    for key, value in changes.items():
        if key not in known:
            raise KdeckError(f"invalid settings:\n  {prefix}{key}: unknown key")
        if isinstance(value, dict) and isinstance(known[key], dict):
            _reject_unknown_keys(value, known[key], f"{prefix}{key}.")
