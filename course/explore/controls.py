"""Short ways to make an explorer's controls. A control with no `label` is called by its keyword."""

from collections.abc import Iterable, Mapping
from typing import Any

import ipywidgets as widgets
import numpy as np
from numpy.typing import ArrayLike

from course.errors import ShapeError
from course.explore.svg import number


def slider(low: float, high: float, value: float | None = None, *, step: float = 1, label: str = "") -> widgets.Widget:
    """Whole numbers if every argument is an int, and floats otherwise. It starts at `value`, or else at `low`."""
    value = low if value is None else value
    settings = {"value": value, "min": low, "max": high, "step": step, "description": label}
    if all(isinstance(n, int | np.integer) for n in (low, high, value, step)):
        return widgets.IntSlider(**settings)
    decimals = len(np.format_float_positional(float(step), precision=6).partition(".")[2])
    return widgets.FloatSlider(**settings, readout_format=f".{decimals}f")


def choice(options: Iterable | Mapping[str, Any], value: Any = None, *, label: str = "") -> widgets.Widget:
    """One of `options`: buttons if they are few and short, or else a menu.

    A dict maps the words shown to the values drawn, which may be arrays or functions; `value` is then a key.
    """
    if not isinstance(options, Mapping):
        options = {number(option) if isinstance(option, float) else str(option): option for option in options}
        value = next((words for words, option in options.items() if option == value), value)
    kind = widgets.ToggleButtons if sum(len(words) + 3 for words in options) <= 56 else widgets.Dropdown
    control = kind(options=list(options) or [""], description=label)
    if value is not None:
        control.value = value
    control.meanings = dict(options)  # kept beside the widget, which would compare arrays with ==
    return control


def toggle(value: bool = False, *, label: str = "") -> widgets.Widget:
    """True or False."""
    return widgets.Checkbox(value, description=label, indent=False)


class Editable(widgets.HBox, widgets.ValueWidget):
    """A box to type in for each number of a small array. Its value is the whole array."""

    def __init__(self, values: ArrayLike, step: float, label: str) -> None:
        start = np.array(values, dtype=float)
        if start.ndim not in (1, 2) or not 0 < start.size <= 64:
            raise ShapeError(f"Up to 64 numbers in one or two axes can be edited, but got shape {start.shape}.")
        layout = widgets.Layout(width="58px", margin="1px")
        self.boxes = [
            widgets.FloatText(entry, step=step, continuous_update=True, layout=layout) for entry in start.flat
        ]
        self.heading = widgets.Label(label)
        columns = widgets.Layout(grid_template_columns=f"repeat({start.shape[-1]}, 60px)")
        super().__init__([self.heading, widgets.GridBox(self.boxes, layout=columns)], value=start)
        for box in self.boxes:
            box.observe(self._gather, "value")

    def _gather(self, _: object) -> None:
        self.value: np.ndarray = np.reshape([box.value for box in self.boxes], self.value.shape)


def editable(values: ArrayLike, *, step: float = 1, label: str = "") -> widgets.Widget:
    """A small 1D or 2D array, such as a kernel, whose numbers can be typed over."""
    return Editable(values, step, label)


def name_control(control: widgets.Widget, keyword: str) -> None:
    words = keyword.replace("_", " ")
    if isinstance(control, Editable):
        control.heading.value = control.heading.value or words
    elif control.has_trait("description"):
        control.description = control.description or words


def setting(control: widgets.Widget) -> Any:
    """What the draw function gets from this control."""
    return control.meanings.get(control.value) if hasattr(control, "meanings") else control.value
