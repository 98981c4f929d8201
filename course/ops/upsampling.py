"""Upsampling multiplies each axis in turn by a sparse table of weights. Backward multiplies by its transpose."""

import math

from numpy.typing import ArrayLike

from course import kernels
from course.arguments import Array, Shape, Sizes, floats, one_of, per_axis, spatial_sizes
from course.errors import ShapeError
from course.interpolation import RADIUS, Table, tables

CHUNK_BYTES = 2**20


def upsample(x: ArrayLike, size: Sizes, interpolation: str = "nearest") -> Array:
    """Enlarge each spatial axis of x by a whole factor. Nothing is clamped, so a sharp kernel can overshoot."""
    x = floats("x", x)
    factors = per_axis("size", size, len(spatial_sizes("upsample", x.shape)))
    mode = one_of("interpolation", interpolation, RADIUS)
    y = kernels.empty(enlarged(x.shape, factors), x.dtype)
    passes = [(axis, tables(x.shape[axis], factor, mode, x.dtype)[0]) for axis, factor in enumerate(factors, 1)]
    return _resample(x, passes[::-1], y)  # the last axis is the slowest, so it goes while the image is small


def upsample_backward(dy: ArrayLike, size: Sizes, interpolation: str = "nearest") -> Array:
    """Each input collects the gradients of the outputs that read it, with the weights that they read it with."""
    dy = floats("dy", dy)
    lengths = spatial_sizes("upsample_backward", dy.shape)
    factors, mode = per_axis("size", size, len(lengths)), one_of("interpolation", interpolation, RADIUS)
    shape = (len(dy), *[n // factor for n, factor in zip(lengths, factors, strict=True)], dy.shape[-1])
    if enlarged(shape, factors) != dy.shape:
        raise ShapeError(f"dy must have the output's shape, with sizes that divide by {factors}, but got {dy.shape}.")
    passes = [(axis, tables(shape[axis], factor, mode, dy.dtype)[1]) for axis, factor in enumerate(factors, 1)]
    return _resample(dy, passes, kernels.empty(shape, dy.dtype))


def enlarged(shape: Shape, factors: tuple[int, ...]) -> Shape:
    return (shape[0], *[n * factor for n, factor in zip(shape[1:-1], factors, strict=True)], shape[-1])


def _resample(x: Array, passes: list[tuple[int, Table]], y: Array) -> Array:
    """Take a few samples at a time through all the passes, so that what lies between them stays in the cache."""
    run, step = kernels.current(), max(1, CHUNK_BYTES // max(x[0].nbytes, y[0].nbytes))

    def one_pass(source: Array, axis: int, table: Table, target: Array) -> None:
        outer, inner = math.prod(source.shape[:axis]), math.prod(source.shape[axis + 1 :])
        arrays = source.reshape(outer, -1, inner), table, target.reshape(outer, -1, inner)
        work = outer * len(table.weights) * inner
        kernels.in_parallel(lambda lo, hi: run.resample(*arrays, lo, hi), target.size // inner, work)

    def some_samples(lo: int, hi: int) -> None:
        for a in range(lo, hi, step):
            chunk = slice(a, min(a + step, hi))
            source = x[chunk]
            for axis, table in passes[:-1]:
                target = kernels.empty((*source.shape[:axis], y.shape[axis], *source.shape[axis + 1 :]), x.dtype)
                one_pass(source, axis, table, target)
                source = target
            one_pass(source, *passes[-1], y[chunk])

    kernels.in_parallel(some_samples, len(x), max(x.size, y.size))
    return y
