"""The learning rate, as a pure function of the step, the weight decay and the patience."""

import math

from train.config import TrainConfig

_WARM_UP = 0.1
_EPOCHS_TO_DECAY = 15
# Adam cannot hold a weight above 1 / decay, so a tiny set or a low rate must not raise it further.
_LARGEST_DECAY = 1.5
_LEAST_PATIENCE = 30


def weight_decay(config: TrainConfig, steps_per_epoch: int) -> float:
    """Unless it is set, the decay that would shrink the weights by e in a fixed number of epochs
    at the full rate. One figure then suits small and large sets alike."""
    if config.weight_decay is not None:
        return config.weight_decay
    return min(1 / (config.lr * steps_per_epoch * _EPOCHS_TO_DECAY), _LARGEST_DECAY)


def patience(config: TrainConfig) -> float:
    """Scores stall while the rate is high, so a longer schedule needs a longer wait."""
    if config.patience == "auto":
        return max(config.epochs // 2, _LEAST_PATIENCE)
    return config.patience or math.inf


def learning_rate(config: TrainConfig, epoch: int, step: int, steps_per_epoch: int) -> float:
    if config.schedule == "constant":
        return config.lr
    if config.schedule == "halving":
        return config.lr * 0.5 ** (epoch // config.halve_every)
    done = (epoch * steps_per_epoch + step + 0.5) / (config.epochs * steps_per_epoch)
    if done < _WARM_UP:
        return config.lr * done / _WARM_UP
    return config.lr * (1 + math.cos(math.pi * (done - _WARM_UP) / (1 - _WARM_UP))) / 2
