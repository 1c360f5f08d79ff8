"""The learning rate, as a pure function of the step."""

import math

from train.config import TrainConfig

_WARM_UP = 0.1


def learning_rate(config: TrainConfig, epoch: int, step: int, steps_per_epoch: int) -> float:
    if config.schedule == "constant":
        return config.lr
    if config.schedule == "halving":
        return config.lr * 0.5 ** (epoch // config.halve_every)
    done = (epoch * steps_per_epoch + step + 0.5) / (config.epochs * steps_per_epoch)
    if done < _WARM_UP:
        return config.lr * done / _WARM_UP
    return config.lr * (1 + math.cos(math.pi * (done - _WARM_UP) / (1 - _WARM_UP))) / 2
