"""A drawing is a list of shapes that remembers where its named grids are, so arrows and clicks can find their cells."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from course.errors import ArgumentError
from course.explore.colours import FORWARD, PAPER, WRONG
from course.explore.shapes import SHARPNESS, Box, Line, Shape, Text, png_bytes

MARGIN = 6  # room for outlines that overhang


class Cell(NamedTuple):
    """A place in the grid or picture that has the name `grid`."""

    grid: str
    row: int = 0
    column: int = 0

    @property
    def at(self) -> tuple[int, int]:
        """The index into the array: `x[cell.at]`."""
        return self.row, self.column


@dataclass(frozen=True)
class Region:
    """Where a grid lies in a drawing. `step` is the side of one cell."""

    x: float
    y: float
    rows: int
    columns: int
    step: float
    is_picture: bool = False


class View(NamedTuple):
    """The part of a drawing's plane that is shown."""

    x: float
    y: float
    width: float
    height: float

    def percentages(self, x: float, y: float, width: float, height: float) -> dict[str, str]:
        """CSS that lays an element over this rectangle, at whatever size the view is shown."""
        shares = (x - self.x) / self.width, (y - self.y) / self.height, width / self.width, height / self.height
        return {key: f"{share:.3%}" for key, share in zip(("left", "top", "width", "height"), shares, strict=True)}


@dataclass
class Drawing:
    """What `grid`, `picture`, `row` and `column` return. As a cell's value, it shows itself."""

    width: float
    height: float
    shapes: list[Shape] = field(default_factory=list)
    regions: dict[str, Region] = field(default_factory=dict)

    def place(self, other: Drawing, x: float, y: float) -> None:
        """Copy another drawing into this one, with its top left corner at (x, y)."""
        self.shapes += [shape._replace(x=shape.x + x, y=shape.y + y) for shape in other.shapes]
        self.regions |= {name: replace(old, x=old.x + x, y=old.y + y) for name, old in other.regions.items()}

    def region(self, name: str) -> Region:
        if name not in self.regions:
            raise ArgumentError(f"No grid is named {name!r}, only {list(self.regions)}. Give one name={name!r}.")
        return self.regions[name]

    def outline(self, corner: tuple[str, int, int], size: int | tuple[int, int] = 1, colour: str = FORWARD) -> Drawing:
        """Frame a window of `size` cells, given its top left cell. What lies outside the grid is cut off."""
        name, top, left = corner
        region = self.region(name)
        height, width = np.broadcast_to(size, 2)
        top, bottom = np.clip([top, top + height], 0, region.rows)
        left, right = np.clip([left, left + width], 0, region.columns)
        if bottom > top and right > left:
            step, rim = region.step, 1.5 * region.is_picture  # stands off from pixels, which it would hide
            x, y = region.x + left * step - rim, region.y + top * step - rim
            sides = (right - left) * step + 2 * rim, (bottom - top) * step + 2 * rim
            self.shapes.append(Box(x, y, *sides, colour, stroke=min(3, 2.2 + step / 24), dashed=colour == WRONG))
        return self

    def arrow(
        self, start: tuple[str, int, int], end: tuple[str, int, int], colour: str = FORWARD, label: str = ""
    ) -> Drawing:
        """Bend an arrow from one cell to another. It stops short of both centres, so their numbers stay readable."""
        (tail, tail_step), (tip, tip_step) = self._centre(start), self._centre(end)
        if tail == tip:
            return self
        heading = np.sign(tip - tail)  # points are complex numbers, so a quarter turn is a product with 1j
        upwards = -1j if heading.real >= 0 else 1j
        bend = (tail + tip) / 2 + upwards * heading * min(abs(tip - tail) / 4, 44)
        tail += np.sign(bend - tail) * tail_step * 0.38
        tip += np.sign(bend - tip) * tip_step * 0.28
        back = np.sign(bend - tip)
        t = np.linspace(0, 1, 17)
        curve = tuple((1 - t) ** 2 * tail + 2 * t * (1 - t) * bend + t**2 * (tip + 7 * back))
        head = (tip, tip + back * (11 + 5j), tip + back * (11 - 5j))
        self.shapes += [Line(0, 0, curve, colour, stroke=2.2), Line(0, 0, head, colour)]
        if label:
            x, y, width = curve[8].real, curve[8].imag, 9 * len(label) + 8
            self.shapes += [Box(x - width / 2, y - 10, width, 20, PAPER), Text(x, y, label, width, 14, colour, True)]
        return self

    def _centre(self, cell: tuple[str, int, int]) -> tuple[complex, float]:
        name, row, column = cell
        region = self.region(name)
        return complex(region.x, region.y) + complex(column + 0.5, row + 0.5) * region.step, region.step

    def svg(self, view: View | None = None, type_scale: float = 1) -> str:
        """One <svg> element, showing `view` (by default, everything) with text `type_scale` times its size."""
        view = view or View(-MARGIN, -MARGIN, self.width + 2 * MARGIN, self.height + 2 * MARGIN)
        box = " ".join(f"{length:.2f}" for length in view)
        style = "max-width:100%;height:auto;font-family:var(--jp-ui-font-family,sans-serif)"
        body = "".join(shape.svg(type_scale) for shape in self.shapes)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="tex2jax_ignore mathjax_ignore" viewBox="{box}" '
            f'width="{view.width:.0f}" style="{style}">{body}</svg>'
        )

    def png(self) -> bytes:
        """The same scene on white, for pages where SVG or widgets cannot be shown."""
        page = Drawing(self.width + 2 * MARGIN, self.height + 2 * MARGIN)
        page.place(self, MARGIN, MARGIN)
        image = Image.new("RGB", (round(page.width * SHARPNESS), round(page.height * SHARPNESS)), PAPER)
        for shape in page.shapes:
            shape.paint(image)
        return png_bytes(image)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict, dict]:
        data = {"text/html": self.svg(), "image/png": self.png()}
        return data, {"image/png": {"width": round(self.width + 2 * MARGIN)}}

    def __repr__(self) -> str:
        return f"<Drawing, {self.width:.0f} by {self.height:.0f}>"
