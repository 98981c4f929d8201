"""A question whose answer stays hidden until the student has committed to a guess."""

import html
import os
from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets
from IPython.display import display
from IPython.utils.capture import capture_output

from course.errors import ArgumentError
from course.explore.frame import Explorer
from course.explore.page import prose, style_sheet, wants_large_type
from course.explore.svg import as_drawing


class Prediction(widgets.VBox):
    """Offers `options`. On commitment it shows the `answer` (one of them), the `reason`, and what `result()` makes.

    `result` is not called before then. It may print, and may return anything that a cell can show.
    """

    def __init__(
        self,
        question: str,
        options: Sequence[str],
        *,
        answer: str,
        reason: str,
        result: Callable[[], Any] | None = None,
    ) -> None:
        if answer not in options:
            raise ArgumentError(f"The answer must be one of the options {list(options)}, but got {answer!r}.")
        self.question, self._answer, self._reason, self._result = question, answer, reason, result
        self.failure: Exception | None = None
        self.outcome: Any = None
        self.guess = widgets.RadioButtons(options=options, value=None)
        self.commit = widgets.Button(description="Commit to my prediction", button_style="primary", disabled=True)
        self.verdict = widgets.HTML()
        super().__init__([style_sheet(), widgets.HTML(self._heading()), self.guess, self.commit])
        self.add_class("course-explorer").add_class("course-prediction")
        if wants_large_type():
            self.add_class("course-large")
        self.guess.observe(lambda _: setattr(self.commit, "disabled", False), "value")
        self.commit.on_click(self._reveal)

    def reset(self) -> None:
        """Ask the question afresh."""
        self.children: tuple = (*self.children[:3], self.commit)
        self.guess.value, self.guess.disabled, self.commit.disabled = None, False, True

    def _heading(self) -> str:
        return f"<b>Predict.</b> {prose(self.question)}"

    def _reveal(self, _: object) -> None:
        if self.guess.value is None or self.guess.disabled:
            return
        self.guess.disabled = True
        opening = "Yes" if self.guess.value == self._answer else "Not this time. The answer"
        self.verdict.value = f"<b>{opening}: {prose(self._answer)}</b><br>{prose(self._reason)}"
        output = widgets.Output()
        self.children = (*self.children[:-1], self.verdict, output)
        if self._result is None:
            return
        with output:  # shows a traceback too, and then swallows it
            try:
                self.outcome = self._result()
                if self.outcome is not None:
                    display(self.outcome)
            except Exception as error:
                self.failure = error
                raise

    def _repr_mimebundle_(self, **options: Any) -> dict:
        """The widget and, for pages that cannot run one, the question with its answer folded away."""
        items = "".join(f"<li>{html.escape(option)}</li>" for option in self.guess.options)
        exporting = os.environ.get("COURSE_STATIC") == "1"
        result = _captured(self._result) if self._result and exporting else ""
        answer = f"<p><b>{prose(self._answer)}</b><br>{prose(self._reason)}</p>{result}"
        page = f"<p>{self._heading()}</p><ul>{items}</ul><details><summary>Answer</summary>{answer}</details>"
        return super()._repr_mimebundle_(**options) | {"text/html": page}

    def __repr__(self) -> str:
        return f"<Prediction: {self.question}>"


def _captured(result: Callable[[], Any]) -> str:
    """All that `result` prints, last displays and returns, as HTML. Let loose, it would show above the question."""
    with capture_output() as captured:
        outcome = result()
    shown = "".join(output.data.get("text/html", "") for output in captured.outputs[-1:])
    return _still(captured.stdout or None) + shown + _still(outcome)


def _still(outcome: Any) -> str:
    if isinstance(outcome, Explorer):
        return f"{outcome.drawing.svg()}<p>{prose(outcome.caption)}</p>"
    if hasattr(outcome, "savefig") or hasattr(outcome, "svg"):
        return as_drawing(outcome).svg()
    if hasattr(outcome, "_repr_html_"):
        return outcome._repr_html_()
    return "" if outcome is None else f"<pre>{html.escape(str(outcome))}</pre>"
