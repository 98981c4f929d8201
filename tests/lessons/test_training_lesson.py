"""Lesson 09's references, against the library's own training."""

import numpy as np

from course import Sequential, data, layers, losses, optimizers
from course.lessons.training import exercises


def test_the_loop_trains_as_the_library_does():
    rng, loss = np.random.default_rng(0), losses.SoftmaxCrossEntropy()
    x, y = rng.normal(size=(7, 3)), rng.integers(2, size=7)
    ours, library = (Sequential([layers.Dense(4, activation="tanh"), layers.Dense(2)]) for _ in range(2))
    values = exercises.loop(ours, loss, x, y, 2, 3, 0.1, 0.9, np.random.default_rng(1))

    library.compile(optimizers.SGD(0.1, momentum=0.9), loss)
    rng = np.random.default_rng(1)
    batches = [batch for _ in range(2) for batch in np.split(rng.permutation(7), [3, 6])]
    np.testing.assert_allclose(values, [library.train_step(x[batch], y[batch]) for batch in batches])


def test_channels_are_normalised_as_the_library_does():
    train, other = np.random.default_rng(0).normal(3, 2, (2, 4, 5, 6, 3))
    train[..., 1] = 4
    normalise = data.Normalizer(train)
    np.testing.assert_allclose(exercises.normalise(train, other), [normalise(train), normalise(other)])
