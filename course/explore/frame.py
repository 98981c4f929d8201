"""The frame of every explorer: controls above, a drawing of their values, and a caption below."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import ipywidgets as widgets

from course.errors import CourseError
from course.explore.colours import INK, MUTED
from course.explore.controls import name_control, setting, toggle
from course.explore.drawing import MARGIN, Cell, Drawing, View
from course.explore.page import prose, style_sheet, wants_large_type
from course.explore.picking import Pick
from course.explore.svg import PAGE_WIDTH, as_drawing, column, text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STAGE_WIDTH = PAGE_WIDTH + 2 * MARGIN
LARGE = 1.3


class Explorer(widgets.VBox):
    """Shows `draw(**values)`, and draws again whenever one of the `controls` moves.

    `draw` returns a drawing or a figure, or a pair of that and a caption. If it raises a CourseError, the message takes
    the drawing's place. The stage keeps the first drawing's height, or `stage_height`; larger drawings shrink to fit.
    """

    def __init__(
        self,
        draw: Callable[..., Drawing | Figure | tuple[Drawing | Figure, str]],
        /,
        *,
        stage_height: float | None = None,
        large_type: bool | None = None,
        **controls: widgets.Widget,
    ) -> None:
        super().__init__()
        self.controls = controls
        self.failure: Exception | None = None  # for tests: a button's callback cannot raise to its caller
        self.large_type = toggle(wants_large_type() if large_type is None else large_type, label="large type")
        self._draw = draw
        self._picks = {keyword: control for keyword, control in controls.items() if isinstance(control, Pick)}
        self._drawing_now = False
        self.drawing, self.caption = self._draw_inside()
        self._first_size = self.drawing.width + 2 * MARGIN, (stage_height or self.drawing.height) + 2 * MARGIN
        self._lay_out()
        self._show()
        for keyword, control in controls.items():
            name_control(control, keyword)
            control.observe(self._redraw, "value")
        self.large_type.observe(lambda _: self._show(), "value")

    def _lay_out(self) -> None:
        self._image = widgets.HTML()
        self._caption = widgets.HTML().add_class("course-caption")
        overlays = [overlay for pick in self._picks.values() for overlay in pick.overlays.values()]
        self.children = [
            style_sheet(),
            widgets.Box(list(self.controls.values())).add_class("course-controls"),
            widgets.Box([self._image, *overlays]).add_class("course-stage"),
            widgets.HBox([self._caption, self.large_type]).add_class("course-footer"),
        ]
        self.add_class("course-explorer")

    def _call(self, **instead: Cell) -> tuple[Drawing, str]:
        result = self._draw(**{keyword: setting(control) for keyword, control in self.controls.items()} | instead)
        scene, caption = result if isinstance(result, tuple) else (result, "")
        return as_drawing(scene), caption

    def _draw_inside(self) -> tuple[Drawing, str]:
        """Draw, first bringing back any picked cell that a shrinking grid has left outside."""
        try:
            drawing, caption = self._call()
        except IndexError:
            drawing, _ = self._call(**{keyword: Cell(pick.value.grid) for keyword, pick in self._picks.items()})
            if not self._move_picks_inside(drawing):
                raise
            return self._call()
        return self._call() if self._move_picks_inside(drawing) else (drawing, caption)

    def _move_picks_inside(self, drawing: Drawing) -> bool:
        outside = [pick for pick in self._picks.values() if pick.inside(drawing) != pick.value]
        for pick in outside:
            pick.value = pick.inside(drawing)
        return bool(outside)

    def _redraw(self, _: object) -> None:
        if self._drawing_now:
            return
        self._drawing_now = True
        try:
            self.drawing, self.caption = self._draw_inside()
        except CourseError as error:
            self._explain("This setting cannot work.", str(error))
        except Exception as error:
            self.failure = error
            self._explain("The drawing failed.", f"{type(error).__name__}: {error}")
            raise
        finally:
            self._drawing_now = False
            self._show()

    def _explain(self, heading: str, reason: str) -> None:
        self.drawing, self.caption = column(text(heading, bold=True), text(reason, width=640), gap=6), ""

    def _show(self) -> None:
        large = self.large_type.value
        view = self._view(LARGE if large else 1)
        self.markup = self.drawing.svg(view, 1.2 if large else 1)
        rings = [pick.follow(self.drawing, view) for pick in self._picks.values()]
        self._image.value = self.markup + "".join(rings)
        self._caption.value = prose(self.caption)
        (self.add_class if large else self.remove_class)("course-large")

    def _view(self, zoom: float) -> View:
        """A view with the stage's fixed proportions, and the drawing in its middle."""
        first_width, first_height = self._first_size
        stage_height = first_height * min(zoom, STAGE_WIDTH / first_width)
        width, height = self.drawing.width, self.drawing.height
        scale = min(zoom, STAGE_WIDTH / (width + 2 * MARGIN), stage_height / (height + 2 * MARGIN))
        view_width, view_height = STAGE_WIDTH / scale, stage_height / scale
        return View((width - view_width) / 2, (height - view_height) / 2, view_width, view_height)

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict, dict]:
        """The widget, and a still picture for pages that cannot run one."""
        scene = column(self.drawing)
        for pick in self._picks.values():
            if pick.value.grid in scene.regions:
                scene.outline(pick.value, colour=INK)
        simple = [control for control in self.controls.values() if not isinstance(control, widgets.Box)]
        settings = "    ".join(f"{control.description}: {control.value}" for control in simple)
        still = column(
            text(settings, size=13, colour=MUTED), scene, text(self.caption.replace("`", ""), size=14), gap=8
        )
        data = super()._repr_mimebundle_(**options) | {"image/png": still.png()}
        return data, {"image/png": {"width": round(still.width + 2 * MARGIN)}}

    def __repr__(self) -> str:
        return f"<Explorer of {', '.join(self.controls)}>"
