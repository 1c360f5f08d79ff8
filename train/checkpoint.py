"""Weights and checkpoints as safetensors files with a checksum."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from pipeline.digest import digest_code
from pipeline.errors import CacheError

Weights = dict[str, Tensor]
_TRAINING_CODE = Path(__file__).parent


@dataclass
class Progress:
    """Where training stands. With the seed, `epoch` and `step` fix every batch to come."""

    epoch: int = 0
    step: int = 0
    loss_sum: float = 0
    labels: int = 0
    train_seconds: float = 0
    data_wait_seconds: float = 0
    best_epoch: int = 0
    history: list[dict[str, float]] = field(default_factory=list)


def copy_weights(model: nn.Module) -> Weights:
    return {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}


def _checksum(tensors: Mapping[str, Tensor], note: str) -> str:
    digest = hashlib.sha256(note.encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].numpy().tobytes())
    return digest.hexdigest()


def encode_tensors(tensors: Mapping[str, Tensor], note: Any = None) -> bytes:
    on_cpu = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    # One metadata key, because safetensors writes several in a random order.
    metadata = {"kdeck": json.dumps([_checksum(on_cpu, json.dumps(note)), note])}
    return safetensors.torch.save(on_cpu, metadata)


def read_tensors(path: Path) -> tuple[Weights, Any]:
    if not path.exists():
        raise CacheError(f"{path} is missing")
    try:
        with safetensors.safe_open(path, "pt") as file:
            checksum, note = json.loads(file.metadata()["kdeck"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise CacheError(f"{path} is damaged: {error}") from error
    if checksum != _checksum(tensors, json.dumps(note)):
        raise CacheError(f"{path} is damaged: its checksum does not match")
    return tensors, note


def encode_checkpoint(
    model: nn.Module, optimiser: torch.optim.Optimizer, best: Weights, progress: Progress
) -> bytes:
    tensors = {"random/cpu": torch.get_rng_state()}
    if (device := next(model.parameters()).device).type == "cuda":
        tensors["random/cuda"] = torch.cuda.get_rng_state(device)
    for group, weights in (("model", model.state_dict()), ("best", best)):
        tensors |= {f"{group}/{name}": tensor for name, tensor in weights.items()}
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{number}/{name}": tensor for name, tensor in state.items()}
    return encode_tensors(
        tensors, {"progress": asdict(progress), "code": digest_code(_TRAINING_CODE)}
    )


def is_current(checkpoint: Path) -> bool:
    """Whether it is whole, and was written by the code that is running now."""
    try:
        return read_tensors(checkpoint)[1]["code"] == digest_code(_TRAINING_CODE)
    except CacheError:
        return False


def restore_checkpoint(
    path: Path, model: nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[Weights, Progress]:
    """Put the model, the optimiser and the random state back. Returns the best weights so far."""
    try:
        tensors, note = read_tensors(path)
    except CacheError as error:
        raise CacheError(f"{error}. Delete it to train from the start") from error
    groups: dict[str, Weights] = {}
    for key, tensor in tensors.items():
        group, name = key.split("/", 1)
        groups.setdefault(group, {})[name] = tensor
    model.load_state_dict(groups.pop("model"))
    random, best = groups.pop("random"), groups.pop("best", {})
    torch.set_rng_state(random["cpu"])
    if (device := next(model.parameters()).device).type == "cuda" and "cuda" in random:
        torch.cuda.set_rng_state(random["cuda"], device)
    state = {int(number): values for number, values in groups.items()}
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return best, Progress(**note["progress"])
