"""The model that users build: a stack of layers that can be trained, described and saved."""

import os
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from course.arguments import Shape
from course.callbacks import Callback
from course.errors import ArgumentError
from course.layers import Layer
from course.optimizers import Optimizer
from course.training import loop, saving, step
from course.training.history import History
from course.training.stack import Stack
from course.training.summary import Summary, summarize


class Sequential(Stack):
    """Layers run one after another. The seed fixes the first weights, the dropout masks and the shuffling."""

    def __init__(self, layers: Iterable[Layer] = (), seed: int = 0) -> None:
        super().__init__(layers, seed)
        self.optimizer: Optimizer | None = None
        self.loss: step.Loss | None = None
        self.history: History | None = None  # of the last `fit`, even if that ended in an error
        self._shuffler = np.random.default_rng([self.seed, 1])

    def compile(self, optimizer: Optimizer, loss: step.Loss) -> None:
        """Choose how to train. The loss is any function (prediction, target) -> (value, gradient)."""
        if not isinstance(optimizer, Optimizer):
            raise ArgumentError(f"optimizer must be an object such as optimizers.SGD(0.01), but got {optimizer!r}.")
        if isinstance(loss, type) or not callable(loss):
            raise ArgumentError(f"loss must be an object such as losses.SoftmaxCrossEntropy(), but got {loss!r}.")
        step.refuse_double_softmax(self, loss)
        self.optimizer, self.loss = optimizer, loss

    def train_step(self, x: ArrayLike, y: ArrayLike) -> float:
        """Forward, backward and one update on one batch. Returns the loss before the update."""
        return step.train(self, x, y).loss

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike,
        epochs: int = 1,
        batch_size: int = 32,
        *,
        validation_data: tuple[ArrayLike, ArrayLike] | None = None,
        callbacks: Iterable[Callback] = (),
        augment: loop.Augment | None = None,
        shuffle: bool = True,
        verbose: bool = True,
    ) -> History:
        """Train on every sample `epochs` times. `augment(batch, rng)` alters the training batches alone.

        An interrupt ends training and returns the history so far. A NaN or an infinity raises NotFiniteError before it
        reaches the weights.
        """
        return loop.fit(self, x, y, epochs, batch_size, validation_data, callbacks, augment, shuffle, verbose)

    def evaluate(self, x: ArrayLike, y: ArrayLike, batch_size: int = 128) -> loop.Evaluation:
        """The mean loss and the accuracy, in inference mode."""
        return loop.evaluate(self, *loop.checked_data(self, x, y), batch_size)

    def summary(self, input_shape: Shape | None = None) -> Summary:
        """A table of the layers. It needs a shape such as (None, 28, 28, 1) if the model has not been used yet."""
        return summarize(self, input_shape)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the layers, the weights and the running statistics to one safetensors file."""
        saving.save(self, path)

    def load_weights(self, path: str | os.PathLike[str]) -> None:
        """Take the weights and running statistics of a saved model with the same layers. A failure changes nothing."""
        saving.load_weights(self, path)


def load(path: str | os.PathLike[str], custom_layers: Iterable[type[Layer]] = ()) -> Sequential:
    """Rebuild a saved model, given the classes of any layers of your own. Compile it before you train it further."""
    return saving.load(path, Sequential, custom_layers)
