"""A layer's matrix, found twice from outside: by nudging `forward`'s inputs, and by sending ones into `backward`."""

import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from course.errors import ArgumentError
from course.explore.colours import largest
from course.layers import Layer


class Slopes(NamedTuple):
    """How each output depends on each input. Every array has the shape `y.shape + x.shape`."""

    below: NDArray  # forward's slope when the input is nudged down
    above: NDArray  # and up; the two differ on a kink, such as a tie
    backward: NDArray

    @property
    def forward(self) -> NDArray:
        return (self.below + self.above) / 2

    @property
    def kinks(self) -> NDArray:
        return np.abs(self.above - self.below) > 0.05 * largest(self.forward)

    @property
    def wrong(self) -> NDArray:
        """Where backward lies outside forward's two slopes. On a kink, anything between them is a fair choice."""
        slack = np.abs(self.above - self.below) / 2 + 2e-3 * largest(self.forward)
        return ~(np.abs(self.backward - self.forward) <= slack)


def run(layer: Layer, x: NDArray) -> NDArray:
    """`forward` on a copy, so that the layer stays as it is and dropout draws the same mask every time."""
    return np.array(copy.deepcopy(layer).forward(x.copy()), dtype=float)


def probe(layer: Layer, x: NDArray) -> Slopes:
    """The slopes of a built float64 layer at x."""
    y = run(layer, x)
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise ArgumentError("Slopes need finite numbers, but the input or the output holds NaN or inf. Use another x.")
    if not np.array_equal(y, run(layer, x)):
        raise ArgumentError("Two copies of the layer gave different outputs. Draw from a generator kept on the layer.")
    nudge = min(largest(x), 1) / 4096  # large enough to survive a layer that rounds to float32
    below, above, backward = np.zeros((3, y.size, x.size))
    for j in range(x.size):
        step = nudge * _one_hot(j, x.shape)
        below[:, j] = (y - run(layer, x - step)).ravel() / nudge
        above[:, j] = (run(layer, x + step) - y).ravel() / nudge
    for i in range(y.size):
        fresh = copy.deepcopy(layer)
        fresh.forward(x.copy())
        backward[i] = fresh.backward(_one_hot(i, y.shape)).ravel()
    return Slopes(*(matrix.round(8).reshape(y.shape + x.shape) for matrix in (below, above, backward)))


def _one_hot(index: int, shape: tuple[int, ...]) -> NDArray:
    array = np.zeros(shape)
    array.flat[index] = 1
    return array
