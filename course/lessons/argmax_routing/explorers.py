"""The pictures of lesson 06. Every route in them comes from running a backward pass."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from course import data, layers
from course.explore import (
    Cell,
    Drawing,
    Explorer,
    Pick,
    choice,
    column,
    curves,
    figure,
    grid,
    number,
    picture,
    row,
    slider,
    text,
)
from course.explore.colours import BACKWARD, FORWARD, MUTED

X = np.array([[1, 4, 2, 0, 3, 8], [3, 9, 5, 6, 1, 2], [0, 2, 1, 3, 7, 4], [6, 1, 4, 2, 0, 5]], dtype=float)
POOLS = {"max": layers.MaxPooling2D, "average": layers.AveragePooling2D}
TIE_RULES = {"the first": "first", "all that equal the max": "all", "equal shares": "split"}


def forward(layer: layers.Layer, x: NDArray) -> NDArray:
    return layer.forward(x[None, :, :, None])[0, :, :, 0]


def backward(layer: layers.Layer, dy: NDArray) -> NDArray:
    return layer.backward(dy[None, :, :, None])[0, :, :, 0]


def there_and_back(image: NDArray) -> Drawing:
    """An [H, W] image, its 2x2 max pooling, and the gradient of half the sum of the squared outputs."""
    layer = layers.MaxPooling2D(2)
    y = forward(layer, image)
    sent_back = picture(backward(layer, y), "dx", signed=True, size=168)
    there = row(picture(image, "x", size=168), "→", picture(y, "y", size=168), title="forward", gap=8)
    back = row(picture(y, "dy", signed=True, size=168), "→", sent_back, title="backward", gap=8)
    return row(there, back, gap=40)


def routing_explorer() -> Explorer:
    """Forward above and backward below, with the routes of the picked cell drawn in both."""
    return Explorer(
        _routing,
        pooling=choice(POOLS),
        window=slider(2, 3),
        stride=slider(1, 3, 2),
        cell=Pick("y", "x", "dy", "dx"),
    )


def _routing(pooling: type, window: int, stride: int, cell: Cell) -> tuple[Drawing, str]:
    layer = pooling(window, stride)
    y = forward(layer, X)
    dy = np.arange(1.0, y.size + 1).reshape(y.shape) * 10
    dx = backward(layer, dy)
    weights = np.reshape([backward(layer, one.reshape(y.shape)) for one in np.eye(y.size)], y.shape + X.shape)
    scene = Drawing(600, 424)
    scene.place(grid(X, "input x", name="x", faded=dx == 0, cell=44), 0, 0)
    scene.place(grid(y, "output y", name="y", limit=X.max(), cell=44), 380, 0)
    scene.place(grid(dx, "gradient dx", name="dx", limit=dy.max(), cell=44), 0, 220)
    scene.place(grid(dy, "gradient dy", name="dy", cell=44), 380, 220)
    scene.place(text("forward →", colour=FORWARD, bold=True), 282, 0)
    scene.place(text("← backward", colour=BACKWARD, bold=True), 278, 220)

    if cell.grid in ("y", "dy"):
        routes = [(cell.at, (i, j)) for i, j in np.argwhere(weights[cell.at]).tolist()]
        outputs, caption = [cell.at], _output_caption(cell, [source for _, source in routes], dy)
    else:
        outputs = [(i, j) for i, j in np.argwhere(weights[..., cell.row, cell.column]).tolist()]
        routes = [(output, cell.at) for output in outputs]
        caption = _input_caption(cell, [dy[output] * weights[output + cell.at] for output in outputs])
    for i, j in outputs:
        for source, target, colour in [("x", "y", FORWARD), ("dx", "dy", BACKWARD)]:
            scene.outline((target, i, j), 1, colour)
            scene.outline((source, i * stride, j * stride), window, colour if len(outputs) == 1 else MUTED)
    for output, source_cell in routes:
        scene.arrow(("x", *source_cell), ("y", *output), FORWARD)
        scene.arrow(("dy", *output), ("dx", *source_cell), BACKWARD)
    return scene, caption


def _output_caption(cell: Cell, sources: list[tuple[int, int]], dy: NDArray) -> str:
    output, gradient = f"`y{list(cell.at)}`", number(dy[cell.at])
    if len(sources) == 1:
        words = f"{output} is a copy of `x{list(sources[0])}`, so its whole gradient, {gradient}, goes back there."
    else:
        words = (
            f"{output} is the mean of {len(sources)} inputs, so each gets 1/{len(sources)} of its gradient, {gradient}."
        )
    return f"{words}\nClick any cell of any grid. Grey inputs get no gradient."


def _input_caption(cell: Cell, parts: list[float]) -> str:
    name = f"`x{list(cell.at)}`"
    if not parts:
        return f"No output uses {name}. A small nudge to it changes nothing, so its gradient is 0."
    if len(parts) == 1:
        return f"{name} feeds one output, and collects {number(parts[0])} from it."
    return f"{name} feeds {len(parts)} outputs, and collects {' + '.join(map(number, parts))} = {number(sum(parts))}."


def kink_explorer() -> Explorer:
    """One window whose runner-up can be raised, beside the loss (y - 3)² / 2 as a function of that cell."""
    return Explorer(_kink, runner_up=slider(2, 8, 4, step=0.25, label="bottom left cell"))


def _one_window(value: float) -> tuple[NDArray, NDArray, NDArray, float]:
    x, layer = np.array([[1, 5], [value, 2]]), layers.MaxPooling2D(2)
    y = forward(layer, x)
    return x, y, backward(layer, y - 3), (y.item() - 3) ** 2 / 2


def _kink(runner_up: float) -> tuple[Drawing, str]:
    x, y, dx, loss = _one_window(runner_up)
    values, slope = np.linspace(2, 8, 25), dx[1, 0]
    _, ax = figure(width=400, height=260)
    page = curves(
        {"loss": [_one_window(v)[3] for v in values]}, values, xlabel="bottom left cell", ylabel="loss", ax=ax
    )
    ax.plot([runner_up - 0.7, runner_up + 0.7], [loss - 0.7 * slope, loss + 0.7 * slope], color=BACKWARD, linewidth=3)
    ax.plot(runner_up, loss, "o", color=BACKWARD)
    ax.set(xlim=(2, 8), ylim=(0, 13))
    passes = column(
        row(grid(x, "x", name="x", limit=8, cell=48), grid(y, "y", name="y", limit=8, cell=48), gap=70),
        row(grid(dx, "dx", name="dx", limit=5, cell=48), grid(y - 3, "dy", name="dy", limit=5, cell=48), gap=70),
    )
    i, j = np.argwhere(dx)[0]
    scene = (
        row(passes, page, gap=50).arrow(("x", i, j), ("y", 0, 0), FORWARD).arrow(("dy", 0, 0), ("dx", i, j), BACKWARD)
    )
    if runner_up == x[0, 1]:
        return (
            scene,
            "A tie. The loss has one slope to the left and another to the right. The first cell keeps the win.",
        )
    state = "wins" if slope else "loses"
    return scene, f"The cell {state}. Backward gives it {number(slope)}, which is the slope of the purple tangent."


def ties_explorer(max_pool_backward: Callable[..., ArrayLike]) -> Explorer:
    """A gradient of 1 for each 2x2 window of a digit, under three rules for ties. The first is the student's."""
    digits = data.digits().x[:10, :, :, 0].astype(float)

    def draw(rule: str, digit: int, cell: Cell) -> tuple[Drawing, str]:
        x, layer = digits[digit], layers.MaxPooling2D(2, ties=rule)
        dy = np.ones_like(forward(layer, x))
        dx = np.asarray(max_pool_backward(x.copy(), dy.copy(), 2, 2)) if rule == "first" else backward(layer, dy)
        top, left = cell.row // 2 * 2, cell.column // 2 * 2
        window = np.s_[top : top + 2, left : left + 2]
        numbers = column(
            grid(x[window], "the window", limit=1, digits=3, cell=48), grid(dx[window], "its dx", limit=1, cell=48)
        )
        scene = row(
            picture(x, "x", name="x", size=252), picture(dx, "dx", name="dx", signed=True, limit=2, size=252), numbers
        )
        scene.outline(("x", top, left), 2, FORWARD).outline(("dx", top, left), 2, BACKWARD)
        totals = f"`dy` sums to {dy.sum():.0f}, and `dx` to {dx.sum():.0f}."
        return scene, f"{totals} This window received 1 and passed on {number(dx[window].sum())}.\nClick a pixel of x."

    return Explorer(
        draw, rule=choice(TIE_RULES, label="in a tie, reward"), digit=slider(0, 9), cell=Pick("x", start=(4, 4))
    )
