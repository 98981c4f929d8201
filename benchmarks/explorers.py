"""Milliseconds from a click to the new picture, in real JupyterLab. Needs the dev extra and Chromium.

python benchmarks/explorers.py
"""

import statistics
import sys
import tempfile
from pathlib import Path

import nbformat

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser import Notebook, chromium, serve

WARM_UP, REPEATS = 4, 40

SET_UP = """
import numpy as np
from course import data, explore, layers
from course.lessons import argmax_routing

photo = data.photo("chelsea")[None, :128, 64:192]

def enlarge(mode, curve=False):
    large = layers.UpSampling2D(2, mode).predict(photo)[0]
    panels = [explore.picture(photo[0], size=128), explore.picture(large, size=256)]
    if curve:
        ax = explore.figure(width=300, height=256)[1]
        panels.append(explore.curves({"row": large[128, :, 0]}, xlabel="column", ylabel="red", ax=ax))
    return explore.row(*panels)

modes = ["bilinear", "lanczos5"]
"""

# What is measured, its target in ms, its cell, and the buttons to press by turns.
TRIALS = [
    ("grid: lesson 06", 60, "argmax_routing.routing_explorer()", ".course-cells-y button"),
    (
        "grid: routes of a convolution",
        60,
        "explore.routes(layers.Conv2D(2, 3, seed=0), photo)",
        ".course-cells-y button",
    ),
    ("photograph", 200, "explore.Explorer(enlarge, mode=explore.choice(modes))", ".widget-toggle-button"),
    (
        "photograph and a curve",
        200,
        "explore.Explorer(lambda mode: enlarge(mode, curve=True), mode=explore.choice(modes))",
        ".widget-toggle-button",
    ),
]

# The clock starts at the click's own time stamp, and stops once the frame that holds the new picture has been drawn.
STOPWATCH = """output => {
    window.latency = new Promise(resolve => {
        let start;
        output.addEventListener("click", event => { start = event.timeStamp }, {capture: true, once: true});
        new MutationObserver((_, observer) => {
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
        }).observe(output.querySelector(".course-stage .widget-html-content"), {childList: true});
    });
}"""


def measure(notebook: Notebook, cell: int, buttons: str) -> list[float]:
    output = notebook.show(cell)
    times = []
    for turn in range(WARM_UP + REPEATS):
        button = output.locator(buttons).nth((turn + 1) % 2)
        button.hover()
        output.evaluate(STOPWATCH)
        button.click()
        times.append(notebook.page.evaluate("window.latency"))
    return times[WARM_UP:]


def main() -> int:
    cells = [nbformat.v4.new_code_cell(source) for source in [SET_UP, *(trial[2] for trial in TRIALS)]]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), Path(folder, "latency.ipynb"))
        with serve(folder) as server, chromium() as page:
            notebook = Notebook(page, server, "latency.ipynb")
            notebook.run_all()
            if notebook.errors():
                sys.exit("\n".join(notebook.errors()))
            print("| explorer | median, ms | 90th percentile, ms | target, ms |\n|---|---|---|---|")
            for cell, (name, target, _, buttons) in enumerate(TRIALS, start=1):
                times = measure(notebook, cell, buttons)
                median = statistics.median(times)
                print(f"| {name} | {median:.0f} | {statistics.quantiles(times, n=10)[-1]:.0f} | {target} |")
                missed |= median > target
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
