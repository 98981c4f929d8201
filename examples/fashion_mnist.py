"""Train a two-block CNN on all 60,000 Fashion-MNIST images, then test it once on the other 10,000."""

import argparse
import math
import sys

import course
from course import data, layers, losses, optimizers

BATCH_SIZE = 64


def network() -> course.Sequential:
    return course.Sequential(
        [
            layers.Conv2D(16, 3, padding="same", activation="relu"),
            layers.MaxPooling2D(2),
            layers.Conv2D(32, 3, padding="same", activation="relu"),
            layers.MaxPooling2D(2),
            layers.Flatten(),
            layers.Dense(128, activation="relu"),
            layers.Dropout(0.15),
            layers.Dense(10),
        ],
        seed=0,
    )


def main(folder: str | None, epochs: int) -> None:
    train, test = data.fashion_mnist(folder)
    normalize = data.Normalizer(train.x)
    steps = epochs * math.ceil(len(train.y) / BATCH_SIZE)

    model = network()
    # The learning rate falls to zero: large steps find a valley, and small ones settle into it.
    schedule = optimizers.cosine_decay(0.003, steps, warmup=steps // 20)
    model.compile(optimizers.Adam(schedule), losses.SoftmaxCrossEntropy())
    model.fit(normalize(train.x), train.y, epochs=epochs, batch_size=BATCH_SIZE)
    print(f"Test accuracy: {model.evaluate(normalize(test.x), test.y).accuracy:.2%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="the folder with the four IDX files (default: download them once)")
    parser.add_argument("--epochs", type=int, default=5, help="passes over the images (default: %(default)s)")
    try:
        main(**vars(parser.parse_args()))
    except course.CourseError as error:
        sys.exit(str(error))
