"""Train a three-block CNN on CIFAR-10, with batch norm, flips and shifts, then test it once."""

import argparse
import math
import sys

import course
from course import data, layers, losses, optimizers

BATCH_SIZE = 64


def block(filters: int) -> list[layers.Layer]:
    """Batch norm subtracts the mean, so a bias before it would do nothing."""
    convolution = layers.Conv2D(filters, 3, padding="same", use_bias=False)
    return [convolution, layers.BatchNormalization(), layers.ReLU(), layers.MaxPooling2D(2)]


def main(path: str | None, epochs: int) -> None:
    train, test = data.cifar10(path)
    train, validation = data.split(train, 0.1)
    normalize = data.Normalizer(train.x)
    steps = epochs * math.ceil(len(train.y) / BATCH_SIZE)

    model = course.Sequential([*block(32), *block(64), *block(128), layers.Flatten(), layers.Dense(10)], seed=0)
    schedule = optimizers.cosine_decay(0.003, steps, warmup=steps // 20)
    model.compile(optimizers.Adam(schedule), losses.SoftmaxCrossEntropy())
    model.fit(
        normalize(train.x),
        train.y,
        epochs=epochs,
        batch_size=BATCH_SIZE,
        validation_data=(normalize(validation.x), validation.y),
        augment=data.Augmenter(flip=True, shift=2),
    )
    print(f"Test accuracy: {model.evaluate(normalize(test.x), test.y).accuracy:.2%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", help="the binary archive, or its folder (default: download it once)")
    parser.add_argument("--epochs", type=int, default=10, help="passes over the images (default: %(default)s)")
    try:
        main(**vars(parser.parse_args()))
    except course.CourseError as error:
        sys.exit(str(error))
