"""The weights with which upsampling along one axis mixes its inputs."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from course.arguments import Array, check_size

RADIUS = {"nearest": 1, "bilinear": 1, "bicubic": 2, "lanczos3": 3, "lanczos5": 5}


class Table(NamedTuple):
    """A sparse matrix. Output j is the sum of `weights[t] * x[sources[t]]` for t from `starts[j]` to `starts[j+1]`."""

    starts: Array
    sources: Array
    weights: Array

    @classmethod
    def of(cls, outputs: Array, sources: Array, weights: Array) -> Self:
        """Sorts entries into rows, the smallest weights first: adding in that order loses least to rounding."""
        order = np.lexsort((abs(weights), outputs))
        return cls(np.append(0, np.bincount(outputs).cumsum()), sources[order], weights[order])


def weight(mode: str, distance: Array) -> Array:
    """How much an input counts for an output at this distance from it, measured in input cells."""
    d = abs(distance)
    if mode == "nearest":
        return np.where(d < 0.5, 1.0, 0.0)
    if mode == "bilinear":
        curve = 1 - d
    elif mode == "bicubic":  # Keys's cubic, with a = -0.5
        curve = np.where(d < 1, (1.5 * d - 2.5) * d * d + 1, -0.5 * (d - 1) * (d - 2) ** 2)
    else:
        curve = np.sinc(d) * np.sinc(d / RADIUS[mode])
    is_zero = (d >= RADIUS[mode]) | ((d > 0) & (d == np.round(d)))  # np.sinc(1) is 4e-17, which would spread a NaN
    return np.where(is_zero, 0.0, curve)


@lru_cache(maxsize=64)
def tables(length: int, factor: int, mode: str, dtype: np.dtype) -> tuple[Table, Table]:
    """The [length*factor, length] matrix of the forward pass, and its transpose for the backward pass."""
    radius = RADIUS[mode]
    check_size("The table of weights", (length * factor, 2 * radius), np.float64)
    position = (np.arange(length * factor)[:, None] + 0.5) / factor - 0.5  # centres line up, not corners
    sources = np.floor(position).astype(np.int64) + np.arange(1 - radius, radius + 1)
    weights = np.where((sources >= 0) & (sources < length), weight(mode, position - sources), 0.0)
    weights /= weights.sum(axis=1, keepdims=True)
    outputs, taps = np.nonzero(weights)
    sources, weights = sources[outputs, taps], weights[outputs, taps].astype(dtype)
    return Table.of(outputs, sources, weights), Table.of(sources, outputs, weights)
