import numpy as np
import pytest

from course import data
from course.errors import ArgumentError, ShapeError


def numbered(y):
    """Each 'image' is its own index."""
    return data.Dataset(np.arange(len(y)), np.asarray(y), tuple("abcde"))


@pytest.mark.parametrize("seed", range(40))
def test_a_split_is_a_partition_that_gives_each_class_its_share(seed):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(5), rng.integers(1, 40, 5))
    count = rng.integers(1, len(y))
    train, held = data.split(numbered(y), count, seed)
    assert len(held.y) == count
    assert sorted([*train.x, *held.x]) == list(range(len(y)))
    assert (y[train.x] == train.y).all() and (y[held.x] == held.y).all()
    assert (abs(np.bincount(held.y, minlength=5) - np.bincount(y) * count / len(y)) < 1).all()


def test_a_split_of_sorted_data_is_shuffled_by_its_seed():
    dataset = numbered(np.repeat(np.arange(5), 100))
    train, held = data.split(dataset, 0.2)
    assert len(held.y) == 100 and len(set(train.y[:30])) == len(set(held.y[:30])) == 5
    assert (data.split(dataset, 100, seed=0)[1].x == held.x).all()
    assert set(data.split(dataset, 100, seed=1)[1].x) != set(held.x)


@pytest.mark.parametrize("held_out", [0, 10, -1, 1.0, 0.01, 0.99, 2.5, float("nan"), "20%", None])
def test_a_split_must_leave_images_on_each_side(held_out):
    with pytest.raises(ArgumentError, match="held_out"):
        data.split(numbered([0, 1] * 5), held_out)


@pytest.mark.parametrize(
    "dataset, error, remedy",
    [
        (numbered(np.eye(5)), ShapeError, "argmax"),
        (numbered([0, 1, 2])._replace(x=np.arange(4)), ShapeError, "Cut both alike"),
        (numbered([1, 5]), ArgumentError, "0 to 4.*got 5"),
        (numbered([1, -1]), ArgumentError, "got -1"),
        (numbered(["a", "b"]), ArgumentError, "np.unique"),
        (np.arange(4), ArgumentError, r"Dataset\(x, y, classes\)"),
    ],
)
def test_a_split_refuses_bad_labels(dataset, error, remedy):
    with pytest.raises(error, match=remedy):
        data.split(dataset, 1)


def test_normalisation_uses_the_training_statistics_alone():
    normalize = data.Normalizer(np.array([[1, 7], [5, 7]], np.uint8).reshape(2, 1, 1, 2))
    result = normalize(np.array([0, 9], np.uint8).reshape(1, 1, 1, 2))
    assert result.dtype == np.float32
    assert result.ravel().tolist() == [(0 - 3) / 2, 9 - 7]  # a constant channel is only centred


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_normalisation_of_many_images_is_exact_and_leaves_them_alone(dtype):
    x = np.random.default_rng(0).normal([100, 0, -3], [1, 5, 0.1], (800, 32, 32, 3)).astype(dtype)
    x.flags.writeable = False
    result = data.Normalizer(x)(x)
    assert result.dtype == dtype
    np.testing.assert_allclose(result.mean(axis=(0, 1, 2), dtype=float), 0, atol=1e-5)
    np.testing.assert_allclose(result.std(axis=(0, 1, 2), dtype=float), 1, atol=1e-5)


def test_normalisation_refuses_what_would_broadcast_or_spread():
    grey = np.ones((2, 4, 4, 1))
    with pytest.raises(ShapeError, match="channel"):
        data.Normalizer(grey.repeat(3, axis=3))(grey)
    with pytest.raises(ShapeError, match=r"x\[\.\.\., None\]"):
        data.Normalizer(grey[..., 0])
    with pytest.raises(ArgumentError, match="NaN"):
        data.Normalizer(grey * np.nan)
    with pytest.raises(ArgumentError, match="dataset.x"):
        data.Normalizer(numbered([0]))


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("shift", [0, 1, 2])
def test_augmentation_gives_every_allowed_change_and_no_other(flip, shift):
    image = np.random.default_rng(0).random((5, 6, 2), np.float32)
    padded = np.pad(image, [(shift, shift), (shift, shift), (0, 0)], mode="edge")
    crops = [padded[i : i + 5, j : j + 6] for i, j in np.ndindex(2 * shift + 1, 2 * shift + 1)]
    allowed = crops + [crop[:, ::-1] for crop in crops if flip]
    read_only_batch = np.broadcast_to(image, (1000, 5, 6, 2))
    augment = data.Augmenter(flip=flip, shift=shift)
    result = augment(read_only_batch, np.random.default_rng(1))
    assert {changed.tobytes() for changed in result} == {crop.tobytes() for crop in allowed}
    np.testing.assert_array_equal(result, augment(read_only_batch, np.random.default_rng(1)))


def test_augmentation_refuses_bad_arguments():
    for options in ({"shift": 0.1}, {"shift": -1}, {"flip": "vertical"}):
        with pytest.raises(ArgumentError, match=next(iter(options))):
            data.Augmenter(**options)
    with pytest.raises(ShapeError, match="out of sight"):
        data.Augmenter(shift=4)(np.ones((1, 4, 9, 1)), np.random.default_rng(0))
