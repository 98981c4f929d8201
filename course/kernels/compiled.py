"""The inner loops in numba. Each does what its namesake in `vectorized` does, where the shapes are explained.

They take LANES channels at a time, with the vector instructions of `lanes`, whose indices count through a flat array.
"""

import numpy as np
from numpy import uint64 as unsigned  # such an index cannot count from the end, which spares a test on every access

from course.arguments import Array
from course.geometry import Routes
from course.interpolation import Table
from course.kernels.jit import kernel
from course.kernels.lanes import LANES, fill, load, store, where_below

WIDE = 4 * LANES


@kernel("in4 routes out2 int int")
def im2col(x: Array, routes: Routes, cols: Array, lo: int, hi: int) -> None:
    """One tap at a time is swept along a line of windows, as that is the longest loop to be had."""
    rows, across = routes
    _, height, width, channels = x.shape
    entries, whole = cols.shape[1], channels - channels % LANES
    for line in range(lo, hi):
        n, r = divmod(line, len(rows))
        entry = (line - lo) * across.outputs * entries
        for i in range(rows.shape[1]):
            start, real_width = (n * height + rows[r, i]) * width, width * (rows[r, i] >= 0)
            for j in range(across.taps):
                for c in range(0, whole, LANES):
                    for o in range(across.outputs):
                        column = o * across.stride + j * across.dilation - across.before
                        real = unsigned(column) < unsigned(real_width)
                        value = load(x, (start + column) * channels + c, LANES) if real else fill(x, 0, LANES)
                        store(cols, entry + o * entries + c, LANES, value)
                for c in range(whole, channels):
                    for o in range(across.outputs):
                        column = o * across.stride + j * across.dilation - across.before
                        real = unsigned(column) < unsigned(real_width)
                        one = load(x, (start + column) * channels + c, 1) if real else fill(x, 0, 1)
                        store(cols, entry + o * entries + c, 1, one)
                entry += channels


@kernel("in2 routes out4 int int")
def col2im(cols: Array, routes: Routes, dx: Array, lo: int, hi: int) -> None:
    rows, across = routes
    _, height, width, channels = dx.shape
    entries, whole = cols.shape[1], channels - channels % LANES
    for line in range(lo, hi):
        n, r = divmod(line, len(rows))
        entry = (line - lo) * across.outputs * entries
        for i in range(rows.shape[1]):
            start, real_width = (n * height + rows[r, i]) * width, width * (rows[r, i] >= 0)
            for j in range(across.taps):
                for c in range(0, whole, LANES):
                    for o in range(across.outputs):
                        column = o * across.stride + j * across.dilation - across.before
                        if unsigned(column) < unsigned(real_width):
                            at = (start + column) * channels + c
                            store(dx, at, LANES, load(dx, at, LANES) + load(cols, entry + o * entries + c, LANES))
                for c in range(whole, channels):
                    for o in range(across.outputs):
                        column = o * across.stride + j * across.dilation - across.before
                        if unsigned(column) < unsigned(real_width):
                            at = (start + column) * channels + c
                            store(dx, at, 1, load(dx, at, 1) + load(cols, entry + o * entries + c, 1))
                entry += channels


@kernel("in4 routes out3 argmax int int")
def max_pool(x: Array, routes: Routes, y: Array, argmax: Array, lo: int, hi: int) -> None:
    """A window is read backwards, and a cell takes the lead unless it is below the best. So the first one wins."""
    rows, across = routes
    _, height, width, channels = x.shape
    for line in range(lo, hi):
        n, r = divmod(line, len(rows))
        for o in range(across.outputs):
            start = o * across.stride - across.before
            first, last = max(start, 0), min(start + across.taps, width) - 1
            for c in range(0, channels, LANES):
                left = channels - c
                best, winner = fill(y, -np.inf, LANES), fill(argmax, 0, LANES)
                i = rows.shape[1]
                while i > 0:
                    i -= 1
                    row = rows[unsigned(r), unsigned(i)] * width
                    cell = row + last
                    while row >= 0 and cell >= row + first:
                        value = load(x, (n * height * width + cell) * channels + c, left)
                        winner = where_below(value, best, winner, fill(argmax, cell, LANES))
                        best = where_below(value, best, best, value)
                        cell -= 1
                at = (line * across.outputs + o) * channels + c
                store(y, at, left, best)
                store(argmax, at, left, winner)


@kernel("in3 argmax out3 int int")
def unpool(dy: Array, argmax: Array, dx: Array, lo: int, hi: int) -> None:
    _, cells, channels = dx.shape
    for n in range(lo, hi):
        end = (n + 1) * cells * channels
        for i in range(n * cells * channels, end, LANES):
            store(dx, i, end - i, fill(dx, 0, LANES))
        for o in range(dy.shape[1]):
            for c in range(channels):
                dx[unsigned(n), unsigned(argmax[n, o, c]), c] += dy[n, o, c]


@kernel("in4 int int table int int out4 int")
def _weigh(x: Array, origin: int, size: int, table: Table, lo: int, hi: int, y: Array, at: int) -> None:
    """Rows lo to hi of a table, on the items of `size` numbers that lie in x from `origin`, written to y from `at`."""
    starts, sources, weights = table
    whole = size - size % WIDE
    for j in range(unsigned(lo), unsigned(hi)):
        first, end = unsigned(starts[j]), unsigned(starts[j + unsigned(1)])
        for c in range(0, whole, WIDE):
            wide = fill(y, 0, WIDE)
            for t in range(first, end):
                wide = wide + fill(y, weights[t], WIDE) * load(x, origin + sources[t] * size + c, WIDE)
            store(y, at + c, WIDE, wide)
        for c in range(whole, size, LANES):
            total = fill(y, 0, LANES)
            for t in range(first, end):
                total = total + fill(y, weights[t], LANES) * load(x, origin + sources[t] * size + c, size - c)
            store(y, at + c, size - c, total)
        at += size


@kernel("in4 table table out4 out4 int int")
def mix(x: Array, down: Table, across: Table, between: Array, y: Array, lo: int, hi: int) -> None:
    """The pass down makes one line, which is still in the cache when the pass across reads it."""
    _, height, width, channels = x.shape
    size = width * channels
    for line in range(lo, hi):
        n, r = divmod(line, y.shape[1])
        _weigh(x, n * height * size, size, down, r, r + 1, between, 0)
        _weigh(between, 0, channels, across, 0, y.shape[2], y, line * y.shape[2] * channels)


@kernel("in2 in1 in1 real out2 int int")
def scale_shift(x: Array, scale: Array, shift: Array, floor: float, y: Array, lo: int, hi: int) -> None:
    size, floors = x.shape[1], fill(x, floor, LANES)
    for i in range(lo, hi):
        for c in range(0, size, LANES):
            value = load(x, i * size + c, size - c) * load(scale, c, size - c) + load(shift, c, size - c)
            store(y, i * size + c, size - c, where_below(value, floors, floors, value))


@kernel("in2 in1 out2 int int")
def add_scaled(x: Array, scale: Array, y: Array, lo: int, hi: int) -> None:
    size = x.shape[1]
    for i in range(lo, hi):
        for c in range(0, size, LANES):
            at, left = i * size + c, size - c
            store(y, at, left, load(y, at, left) + load(x, at, left) * load(scale, c, left))


@kernel("in2 in2 sums int int")
def column_sums(a: Array, b: Array, sums: Array, lo: int, hi: int) -> None:
    for i in range(unsigned(lo), unsigned(hi)):
        for c in range(a.shape[1]):
            sums[0, c] += a[i, c]
            sums[1, c] += a[i, c] * b[i, c]


@kernel("in1 in1 out1 int int")
def relu_backward(dy: Array, y: Array, dx: Array, lo: int, hi: int) -> None:
    zero = fill(y, 0, LANES)
    for i in range(lo, hi, LANES):
        store(dx, i, hi - i, where_below(zero, load(y, i, hi - i), load(dy, i, hi - i), zero))
