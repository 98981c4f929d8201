"""What is timed, and the speed-up over the faster peer that each kind of work should reach."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import course
from course import layers

LEARNING_RATE, MOMENTUM = 0.001, 0.9


class Work(NamedTuple):
    group: str
    name: str
    shape: tuple[int, ...]
    make: Callable[[], layers.Layer]
    floor: float | None = None  # the least acceptable ratio of the peer's time to ours

    @property
    def trains(self) -> bool:
        return self.group == "training step"

    def set_up(self) -> tuple[layers.Layer, np.ndarray, np.ndarray]:
        """The built layer, x, and dy or the labels. Every process gets the same numbers."""
        rng, layer = np.random.default_rng(0), self.make()
        layer.build(self.shape)
        x, output = rng.standard_normal(self.shape, np.float32), layer.output_shape(self.shape)
        return layer, x, rng.integers(0, 10, len(x)) if self.trains else rng.standard_normal(output, np.float32)


def plain_network() -> course.Sequential:
    blocks = [[layers.Conv2D(n, 3, padding="same", activation="relu"), layers.MaxPooling2D(2)] for n in (16, 32)]
    return course.Sequential([*blocks[0], *blocks[1], layers.Flatten(), layers.Dense(10)])


def regularised_network(dropout: float = 0.25) -> course.Sequential:
    blocks = [
        [layers.Conv2D(n, 3, padding="same"), layers.BatchNormalization(), layers.ReLU(), layers.MaxPooling2D(2)]
        for n in (16, 32)
    ]
    return course.Sequential([*blocks[0], *blocks[1], layers.Flatten(), layers.Dropout(dropout), layers.Dense(10)])


def _pooling(kind: str) -> list[Work]:
    flat, volume = getattr(layers, f"{kind}Pooling2D"), getattr(layers, f"{kind}Pooling3D")
    name = kind.lower()
    return [
        Work("pooling", f"{name} 2/2", (64, 32, 32, 32), partial(flat, 2), 0.8),
        Work("pooling", f"{name} 3/2 pad 1", (32, 56, 56, 64), partial(flat, 3, 2, 1), 0.8),
        Work("pooling", f"{name} 2/2", (1, 512, 512, 3), partial(flat, 2), 0.8),
        Work("pooling", f"{name} 2/2", (64, 28, 28, 8), partial(flat, 2), 0.8),
        Work("pooling", f"{name} 2/2", (4, 32, 32, 32, 16), partial(volume, 2), 0.8),
    ]


def _upsampling(group: str, modes: list[str], floor: float) -> list[Work]:
    return [
        Work(group, f"{mode} x{factor}", shape, partial(layers.UpSampling2D, factor, mode), floor)
        for mode in modes
        for shape, factor in [((16, 64, 64, 32), 2), ((1, 256, 256, 3), 4)]
    ]


def _same(filters: int) -> Callable[[], layers.Layer]:
    return partial(layers.Conv2D, filters, 3, padding="same")


WORKS = [
    *_pooling("Max"),
    *_pooling("Average"),
    Work("pooling", "global average", (64, 14, 14, 256), layers.GlobalAveragePooling2D, 0.8),
    *_upsampling("simple upsampling", ["nearest", "bilinear"], 0.9),
    *_upsampling("sharp upsampling", ["bicubic", "lanczos3", "lanczos5"], 3),
    Work("convolution", "conv 3x3 to 16", (64, 28, 28, 1), _same(16), 1.3),
    Work("convolution", "conv 3x3 to 32", (64, 14, 14, 16), _same(32), 0.85),
    Work("convolution", "conv 3x3 to 64", (32, 32, 32, 64), _same(64), 0.85),
    Work("training step", "train_step", (64, 28, 28, 1), plain_network, 1.2),
    Work("training step", "train_step, batch norm and dropout", (64, 32, 32, 3), regularised_network, 1.0),
    Work("other shapes", "conv 5 to 32", (32, 1000, 12), partial(layers.Conv1D, 32, 5, padding=2)),
    Work("other shapes", "conv 3x3 stride 2 to 32", (32, 32, 32, 16), partial(layers.Conv2D, 32, 3, 2, 1)),
    Work("other shapes", "conv 3x3 to 11", (32, 24, 24, 7), _same(11)),
    Work("other shapes", "conv 3x3 to 16", (1, 128, 128, 16), _same(16)),
    Work("other shapes", "max 2/2", (32, 4000, 12), partial(layers.MaxPooling1D, 2)),
    Work("other shapes", "max 3/2", (32, 45, 45, 13), partial(layers.MaxPooling2D, 3, 2)),
    Work("other shapes", "bilinear x3", (8, 50, 50, 5), partial(layers.UpSampling2D, 3, "bilinear")),
]
MEAN_TARGETS = {"pooling": 1.5, "simple upsampling": 1.5}
