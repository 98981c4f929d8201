"""Small models and data that the library's tests share."""

from functools import cache

import numpy as np

import course
from course import layers, losses, optimizers


@cache
def digits():
    return course.data.digits()


def batch(count):
    return digits().x[:count], digits().y[:count]


def cnn(seed=0, filters=(4, 8), regularised=False, optimizer=None):
    """Two conv-ReLU-pool blocks and a dense layer, compiled. `regularised` adds batch norm and dropout."""
    stack = []
    for count in filters:
        if regularised:
            stack += [layers.Conv2D(count, 3, padding="same"), layers.BatchNormalization(), layers.ReLU()]
        else:
            stack += [layers.Conv2D(count, 3, padding="same", activation="relu")]
        stack += [layers.MaxPooling2D(2)]
    stack += [layers.Flatten(), *[layers.Dropout(0.25)] * regularised, layers.Dense(10)]
    model = course.Sequential(stack, seed=seed)
    model.compile(optimizer or optimizers.SGD(0.01, momentum=0.9), losses.SoftmaxCrossEntropy())
    return model


def weights(model):
    """A copy of everything that the model has learnt."""
    return {key: value.copy() for key, value in (model.params | model.state).items()}


class Scale(layers.Layer):
    """A student's layer: forward, backward and build, and nothing else."""

    def __init__(self, start=1.0):
        self.start = start

    def build(self, input_shape, dtype, rng):
        self.params["gamma"] = np.full(input_shape[-1], self.start, dtype)

    def forward(self, x):
        self.x = x
        return x * self.params["gamma"]

    def backward(self, dy):
        self.grads["gamma"] = (dy * self.x).reshape(-1, dy.shape[-1]).sum(axis=0)
        return dy * self.params["gamma"]
