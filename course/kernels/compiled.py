"""The inner loops in numba. Each does what its namesake in `vectorized` does, where the shapes are explained.

The innermost loop always runs along memory and has no branch, so that the compiler can use vector instructions. An
index made with `unsigned` cannot count from the end, which spares a test on every access.
"""

import numpy as np
from numpy import uint64 as unsigned

from course.arguments import Array
from course.geometry import Routes
from course.interpolation import Table
from course.kernels.jit import kernel


@kernel("in4 routes out2 int int")
def im2col(x: Array, routes: Routes, cols: Array, lo: int, hi: int) -> None:
    rows, across = routes
    channels = x.shape[3]
    for line in range(lo, hi):
        n, r = divmod(line, len(rows))
        for o in range(across.outputs):
            window = (line - lo) * across.outputs + o
            for i in range(rows.shape[1]):
                for j in range(across.taps):
                    row, column = rows[r, i], o * across.stride + j * across.dilation - across.before
                    entry = unsigned((i * across.taps + j) * channels)
                    if row >= 0 and 0 <= column < across.length:
                        for c in range(channels):
                            cols[window, entry + unsigned(c)] = x[n, row, column, c]
                    else:
                        for c in range(channels):
                            cols[window, entry + unsigned(c)] = 0


@kernel("in2 routes out4 int int")
def col2im(cols: Array, routes: Routes, dx: Array, lo: int, hi: int) -> None:
    rows, across = routes
    channels = dx.shape[3]
    for line in range(lo, hi):
        n, r = divmod(line, len(rows))
        for o in range(across.outputs):
            window = (line - lo) * across.outputs + o
            for i in range(rows.shape[1]):
                for j in range(across.taps):
                    row, column = rows[r, i], o * across.stride + j * across.dilation - across.before
                    entry = unsigned((i * across.taps + j) * channels)
                    if row >= 0 and 0 <= column < across.length:
                        for c in range(channels):
                            dx[n, row, column, c] += cols[window, entry + unsigned(c)]


@kernel("in4 routes out3 argmax int int")
def max_pool(x: Array, routes: Routes, y: Array, argmax: Array, lo: int, hi: int) -> None:
    rows, across = routes
    for line in range(lo, hi):
        n, r = divmod(line, len(rows))
        for o in range(across.outputs):
            start = o * across.stride - across.before
            first = True
            for row in rows[r]:
                if row < 0:
                    continue
                for column in range(max(start, 0), min(start + across.taps, across.length)):
                    cell = np.int32(row * across.length + column)
                    for c in range(x.shape[3]):
                        value, best = x[n, row, column, c], y[line, o, c]
                        wins = first | ((not value <= best) & (best == best))
                        y[line, o, c] = value if wins else best
                        argmax[line, o, c] = cell if wins else argmax[line, o, c]
                    first = False


@kernel("in3 argmax out3 int int")
def unpool(dy: Array, argmax: Array, dx: Array, lo: int, hi: int) -> None:
    for n in range(lo, hi):
        for cell in range(dx.shape[1]):
            for c in range(dx.shape[2]):
                dx[n, cell, c] = 0
        for o in range(dy.shape[1]):
            for c in range(dy.shape[2]):
                dx[n, unsigned(argmax[n, o, c]), c] += dy[n, o, c]


@kernel("in4 routes in2 out3 int int")
def sum_pool(x: Array, routes: Routes, divisors: Array, y: Array, lo: int, hi: int) -> None:
    rows, across = routes
    total = np.empty(x.shape[3])
    for line in range(lo, hi):
        n, r = divmod(line, len(rows))
        for o in range(across.outputs):
            start = o * across.stride - across.before
            total[:] = 0
            for row in rows[r]:
                if row >= 0:
                    for column in range(max(start, 0), min(start + across.taps, across.length)):
                        for c in range(x.shape[3]):
                            total[c] += x[n, row, column, c]
            for c in range(x.shape[3]):
                y[line, o, c] = total[c] / divisors[r, o]


@kernel("in4 routes in2 out4 int int")
def spread(dy: Array, routes: Routes, divisors: Array, dx: Array, lo: int, hi: int) -> None:
    rows, across = routes
    for n in range(lo, hi):
        dx[n] = 0
        for r in range(len(rows)):
            for o in range(across.outputs):
                start = o * across.stride - across.before
                for row in rows[r]:
                    if row >= 0:
                        for column in range(max(start, 0), min(start + across.taps, across.length)):
                            for c in range(dx.shape[3]):
                                dx[n, row, column, c] += dy[n, r, o, c] / divisors[r, o]


@kernel("in3 table out3 int int")
def resample(x: Array, table: Table, y: Array, lo: int, hi: int) -> None:
    starts, sources, weights = table
    for row in range(lo, hi):
        i, j = divmod(row, y.shape[1])
        for c in range(x.shape[2]):
            total = 0.0
            for t in range(starts[j], starts[j + 1]):
                total += np.float64(weights[t]) * x[i, sources[t], c]
            y[i, j, c] = total


@kernel("in2 in1 in1 real out2 int int")
def scale_shift(x: Array, scale: Array, shift: Array, floor: float, y: Array, lo: int, hi: int) -> None:
    for i in range(lo, hi):
        for c in range(x.shape[1]):
            value = x[i, c] * scale[c] + shift[c]
            y[i, c] = floor if value < floor else value


@kernel("in2 in1 out2 int int")
def add_scaled(x: Array, scale: Array, y: Array, lo: int, hi: int) -> None:
    for i in range(lo, hi):
        for c in range(x.shape[1]):
            y[i, c] += x[i, c] * scale[c]


@kernel("in2 in2 sums int int")
def column_sums(a: Array, b: Array, sums: Array, lo: int, hi: int) -> None:
    for i in range(lo, hi):
        for c in range(a.shape[1]):
            sums[0, c] += a[i, c]
            sums[1, c] += a[i, c] * b[i, c]


@kernel("in1 in1 out1 int int")
def relu_backward(dy: Array, y: Array, dx: Array, lo: int, hi: int) -> None:
    for i in range(unsigned(lo), unsigned(hi)):
        gradient = dy[i]
        dx[i] = 0 if y[i] <= 0 else gradient
