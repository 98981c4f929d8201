"""The pictures of lesson 14."""

import numpy as np
from numpy.typing import NDArray

from course.explore import Cell, Drawing, Explorer, Pick, choice, grid, number, row, slider, text, toggle
from course.explore.colours import BACKWARD, FORWARD
from course.lessons.conventions.frameworks import FRAMEWORKS, pool

SIGNALS = {
    "1 to 6": np.arange(1.0, 7),
    "1 to 5": np.arange(1.0, 6),
    "negative": np.array([-3.0, -1, -4, -2, -6, -5]),
    "ties": np.array([2.0, 5, 5, 1, 3, 3]),
}
CELL = 34
LEFT, OUTPUTS = 134, 490  # where x[0] and y[0] are drawn


def three_answers(x: NDArray) -> Drawing:
    """A signal, and its average pooling with window 3 and stride 2, padded and rounded up, by each framework."""
    answers = [grid(pool(name, "average", x, 3, 2, 1, up=True).y, name, limit=x.max()) for name in FRAMEWORKS]
    return row(grid(x, "x"), "→", *answers, gap=18)


def rules_explorer() -> Explorer:
    """One signal pooled by all three frameworks, with the picked output's window in each."""
    return Explorer(
        _rules,
        kind=choice(["average", "max"], label="pooling"),
        x=choice(SIGNALS),
        k=slider(2, 4, 3, label="window"),
        stride=slider(1, 3, 2),
        pad=toggle(True),
        up=toggle(True, label="round up"),
        cell=Pick(*FRAMEWORKS, start=(0, 2)),
    )


def _rules(kind: str, x: NDArray, k: int, stride: int, pad: bool, up: bool, cell: Cell) -> tuple[Drawing, str]:
    scene, lines = Drawing(OUTPUTS + 7 * CELL, 3 * 104), []
    for i, name in enumerate(FRAMEWORKS):
        y, dx = pool(name, kind, x, k, stride, int(pad), up)
        reach, top = (len(y) - 1) * stride + k, i * 104 + 26
        missing = max(reach - len(x), 0)
        before, after = (missing // 2, missing - missing // 2) if name == "Keras" else (int(pad), int(pad))
        is_zero = name == "MXNet" or (name == "PyTorch" and kind == "average")
        border = "0" if is_zero else "•"
        labels = [border] * before + [number(value) for value in x] + [border] * after
        labels += ["×"] * (reach - len(labels))
        values = np.pad(x, (before, len(labels) - before - len(x)))
        strip = grid(values, name=f"{name} x", labels=labels, faded=values == 0, limit=6, cell=CELL)
        scene.place(text(name, bold=True), 0, top - 26)
        scene.place(text("x", colour=FORWARD), 70, top + 4)
        scene.place(text("dx", colour=BACKWARD), 66, top + CELL + 8)
        scene.place(text("y", colour=FORWARD), OUTPUTS - 24, top + 4)
        scene.place(strip, LEFT - before * CELL, top)
        scene.place(grid(dx, limit=2, digits=2, cell=CELL), LEFT, top + CELL + 4)
        scene.place(grid(y, name=name, limit=6, digits=2, cell=CELL), OUTPUTS, top)
        if cell.column < len(y):
            start = cell.column * stride
            scene.outline((f"{name} x", 0, start), (1, k), FORWARD).outline((name, 0, cell.column), 1, FORWARD)
            lines.append(
                f"{name}: `y[{cell.column}]` {_working(kind, name, labels[start : start + k], y[cell.column])}"
            )
        else:
            lines.append(f"{name} has no `y[{cell.column}]`.")
    return scene, "\n".join(lines)


def _working(kind: str, framework: str, window: list[str], result: float) -> str:
    """How an output came about, from the labels of its window."""
    terms = [label for label in window if label not in ("•", "×")]
    if not terms:
        return f"= {number(result)}, from a window with nothing in it"
    if kind == "max":
        return f"= max({', '.join(terms)}) = {number(result)}"
    return f"= ({' + '.join(terms)}) / {len(window if framework == 'MXNet' else terms)} = {number(result)}"
