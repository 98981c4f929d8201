"""The weights with which upsampling and average pooling mix their inputs, as one sparse matrix for each axis."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from course.arguments import Array, check_size
from course.geometry import Axis

RADIUS = {"nearest": 1, "bilinear": 1, "bicubic": 2, "lanczos3": 3, "lanczos5": 5}


class Table(NamedTuple):
    """A sparse matrix. Output j is the sum of `weights[t] * x[sources[t]]` for t from `starts[j]` to `starts[j+1]`."""

    starts: Array
    sources: Array
    weights: Array

    @classmethod
    def of(cls, length: int, outputs: Array, sources: Array, weights: Array) -> Self:
        """Sorts entries into rows, the smallest weights first: adding in that order loses least to rounding."""
        order = np.lexsort((abs(weights), outputs))
        return cls(np.append(0, np.bincount(outputs, minlength=length).cumsum()), sources[order], weights[order])

    @property
    def outputs(self) -> int:
        return len(self.starts) - 1


class Tables(NamedTuple):
    forward: Table
    backward: Table  # the transpose

    @classmethod
    def of(cls, length: int, sources: Array, weights: Array, dtype: np.dtype) -> Self:
        """From [outputs, taps] twice: the input that each tap reads, and its weight. A weight of 0 is left out."""
        count, (outputs, taps) = len(weights), np.nonzero(weights)
        sources, weights = sources[outputs, taps], weights[outputs, taps].astype(dtype)
        return cls(Table.of(count, outputs, sources, weights), Table.of(length, sources, outputs, weights))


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
def upsampling_tables(length: int, factor: int, mode: str, dtype: np.dtype) -> Tables:
    """The matrix is [length*factor, length]. Weights outside the input are dropped, and each row sums to 1."""
    radius = RADIUS[mode]
    check_size("The table of weights", (length * factor, 2 * radius), np.float64)
    position = (np.arange(length * factor)[:, None] + 0.5) / factor - 0.5  # centres line up, not corners
    sources = np.floor(position).astype(np.int64) + np.arange(1 - radius, radius + 1)
    weights = np.where((sources >= 0) & (sources < length), weight(mode, position - sources), 0.0)
    return Tables.of(length, sources, weights / weights.sum(axis=1, keepdims=True), dtype)


@lru_cache(maxsize=64)
def pooling_tables(axis: Axis, divide_by: str, dtype: np.dtype) -> Tables:
    """Each real cell of a window has the same weight: 1 over "real cells", "padded cells" or "one"."""
    check_size("The table of weights", (axis.outputs, axis.taps), np.float64)
    cells, counts = axis.cells(), axis.counts(with_padding=divide_by == "padded cells")
    return Tables.of(axis.length, cells, (cells >= 0) / (1 if divide_by == "one" else counts[:, None]), dtype)
