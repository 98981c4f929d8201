"""Clicks on a drawing. Stock widgets report none, so see-through buttons are laid over its cells."""

from functools import partial

import ipywidgets as widgets

from course.explore.drawing import Cell, Drawing, Region, View

MAX_EXACT = 28  # up to this many cells a side, each has its own button
TILES = 16  # beyond that, this many buttons a side; the sliders reach the cells between


class Pick(widgets.HBox, widgets.ValueWidget):
    """A control whose value is the `Cell` last clicked in any of the named grids or pictures.

    It starts at `start` in the first of them. Pictures also get row and column sliders, for keys and fine moves.
    """

    def __init__(self, grid: str, *others: str, start: tuple[int, int] = (0, 0)) -> None:
        self.sliders = [widgets.IntSlider(description=axis) for axis in ("row", "column")]
        super().__init__(value=Cell(grid, *start))
        self.overlays = {name: Overlay(name, self) for name in (grid, *others)}
        self._following = False
        for slider in self.sliders:
            slider.observe(self._slide, "value")

    def inside(self, drawing: Drawing) -> Cell:
        """The nearest cell that exists, for when another control has shrunk the grid."""
        cell = self.value
        region = drawing.regions.get(cell.grid)
        if region is None:
            return cell
        return Cell(cell.grid, min(cell.row, region.rows - 1), min(cell.column, region.columns - 1))

    def follow(self, drawing: Drawing, view: View) -> str:
        """Move the buttons and sliders to match a new drawing. Returns HTML for a ring round the picked cell."""
        for name, overlay in self.overlays.items():
            overlay.cover(drawing.regions.get(name), view)
        if any(overlay.needs_sliders for overlay in self.overlays.values()):
            self.children = self.sliders
        region = drawing.regions.get(self.value.grid)
        if region is None:
            return ""
        if self.children:  # hidden sliders are left alone, as each message to one holds up the picture
            self._following = True
            for slider, size, index in zip(self.sliders, (region.rows, region.columns), self.value.at, strict=True):
                slider.max, slider.value = size - 1, index
            self._following = False
        side = max(region.step, 10)
        x = region.x + (self.value.column + 0.5) * region.step - side / 2
        y = region.y + (self.value.row + 0.5) * region.step - side / 2
        style = ";".join(f"{key}:{share}" for key, share in view.percentages(x, y, side, side).items())
        return f'<div class="course-picked" style="{style}"></div>'

    def _slide(self, _: object) -> None:
        if not self._following:
            self.value: Cell = Cell(self.value.grid, *(slider.value for slider in self.sliders))


class Overlay(widgets.GridBox):
    """The buttons over one grid, in row-major order."""

    def __init__(self, name: str, pick: Pick) -> None:
        super().__init__()
        self.add_class("course-cells").add_class(f"course-cells-{'-'.join(name.split())}")
        self.name, self.pick = name, pick
        self.needs_sliders = False
        self._buttons: dict[tuple[int, int], widgets.Button] = {}
        self._shared = {"layout": widgets.Layout(), "style": widgets.ButtonStyle()}  # or each button makes its own

    def cover(self, region: Region | None, view: View) -> None:
        if region is None:
            self.layout.display = "none"
            return
        rows, columns = (size if size <= MAX_EXACT else TILES for size in (region.rows, region.columns))
        self._tile = region.rows / rows, region.columns / columns
        self.needs_sliders = region.is_picture or self._tile != (1, 1)
        self.children = [self._button(i, j) for i in range(rows) for j in range(columns)]
        place = view.percentages(region.x, region.y, region.columns * region.step, region.rows * region.step)
        with self.layout.hold_sync():
            for key, value in {**place, "display": "grid", "grid_template_columns": f"repeat({columns}, 1fr)"}.items():
                setattr(self.layout, key, value)

    def _button(self, i: int, j: int) -> widgets.Button:
        if (i, j) not in self._buttons:
            tooltip = self.name if self.needs_sliders else f"{self.name}[{i}, {j}]"
            self._buttons[i, j] = widgets.Button(tooltip=tooltip, tabbable=not self.needs_sliders, **self._shared)
            self._buttons[i, j].on_click(partial(self._click, i, j))
        return self._buttons[i, j]

    def _click(self, i: int, j: int, _: object) -> None:
        self.pick.value = Cell(self.name, int((i + 0.5) * self._tile[0]), int((j + 0.5) * self._tile[1]))
