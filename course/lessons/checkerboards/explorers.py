"""The explorers of lesson 13."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from course import data, ops
from course.explore import Drawing, Explorer, choice, column, grid, images, number, picture, row, slider

INPUTS = 4  # the stamps that are drawn one above another
SHAPES = {
    "equal": np.ones,
    "tent": lambda k: np.minimum(np.arange(k) + 1.0, k - np.arange(k)),
    "uneven": lambda k: np.array([3.0, 1, 4, 2, 5, 1])[:k],
}


def overlap_explorer(transposed_conv: Any) -> Explorer:
    """Stamps along a line, and on a photograph. `transposed_conv` is what `working` returned."""
    face = ops.average_pool(data.photo("camera")[None, 50:210, 150:310], 8)[0, :, :, 0].astype(float)
    return Explorer(
        partial(_overlap, transposed_conv, face / face.max()),
        k=slider(1, 6, 2),
        stride=slider(1, 4, 2),
        weights=choice(SHAPES),
    )


def _overlap(stamp: Any, face: NDArray, k: int, stride: int, weights: Any) -> tuple[Drawing, str]:
    w = weights(k)
    stamps = np.array([np.pad(w, (i * stride, (INPUTS - 1 - i) * stride)) for i in range(INPUTS)])
    line = column(
        grid(stamps, f"the stamps of {INPUTS} ones", faded=stamps == 0, cell=30),
        grid(stamps.sum(axis=0), "their sum", cell=30),
        gap=8,
    )
    sums = [w[r::stride].sum() for r in range(stride)]
    kernel = np.outer(w, w) / max(sums) ** 2  # so that the brightest output is white
    flat, photo = (np.asarray(stamp(x, kernel, stride, 0)) for x in (np.full((7, 7), 0.8), face))
    pictures = row(
        picture(flat, "a flat image, enlarged", size=220), picture(photo, "a photograph, enlarged", size=220)
    )
    verdict = "They agree, so flat stays flat." if np.ptp(sums) == 0 else "They differ, so a pattern repeats."
    return column(line, pictures), f"Phase sums: {', '.join(map(number, sums))}. {verdict} Stamped by {stamp.label}."


def training_explorer(probes: Mapping[str, NDArray], snapshots: Mapping[str, Sequence[NDArray]]) -> Explorer:
    """What each model made of the probes [H, W, 1]. `snapshots[model][epoch]` holds its outputs, in their order."""
    epochs = min(map(len, snapshots.values())) - 1
    numbers = {name: i for i, name in enumerate(probes)}
    return Explorer(
        partial(_training, list(probes.values()), snapshots), image=choice(numbers), epoch=slider(0, epochs)
    )


def _training(probes: list[NDArray], snapshots: Mapping, image: int, epoch: int) -> tuple[Drawing, str]:
    x, outputs = probes[image], {name: run[epoch][image] for name, run in snapshots.items()}
    errors = {f"{name} minus input": y - x for name, y in outputs.items()}
    middle = float(np.percentile(np.abs([error[4:-4, 4:-4] for error in errors.values()]), 99))
    scene = column(images({"input": x, **outputs}, size=200), images(errors, signed=True, limit=middle, size=200))
    when = f"After epoch {epoch}." if epoch else "Before any training."
    return scene, f"{when} Orange is too bright and blue too dark. The colour scale grows finer as the errors shrink."
