"""Answers that were worked out from the rules, and answers recorded from MXNet 1.9.1, which no longer installs."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from layer_cases import WAYS, assert_close

import course
from course import layers, losses, ops

HERE = Path(__file__).parent
STORED = (HERE / "worked_cases.jsonl").read_bytes() + gzip.decompress((HERE / "mxnet_cases.jsonl.gz").read_bytes())


@pytest.mark.parametrize("case", list(map(json.loads, STORED.splitlines())), ids=lambda case: case["source"])
def test_stored_case(case):
    for backend, dtype in WAYS:
        x = np.array(case["x"], dtype)
        with course.backend(backend):
            if "refused" in case:
                with pytest.raises(course.CourseError):
                    getattr(layers, case["layer"])(**case["args"]).forward(x)
                continue
            layer = getattr(layers, case["layer"])(**case["args"])
            layer.build(x.shape, dtype)
            for key, value in case.get("params", {}).items():
                layer.params[key][...] = value
            got = {"y": layer.forward(x)} | ({"dx": layer.backward(case["dy"])} if "dy" in case else {})
        for key, value in got.items():
            np.testing.assert_allclose(value, np.array(case[key], dtype), 1e-5, 1e-5, strict=True)


@pytest.mark.parametrize("req, kept, added", [("write", 0, 1), ("inplace", 0, 1), ("add", 1, 1), ("null", 1, 0)])
def test_mxnets_write_modes(req, kept, added):
    layer, x = layers.MXNetPooling((1, 2), "max"), np.array([[[[1.0, 4, 4]]]])
    y, dx = np.full((1, 1, 1, 2), 100.0), np.full(x.shape, 100.0)
    assert layer.forward(x, out=y, req=req) is y and layer.backward([[[[1, 10]]]], out=dx, req=req) is dx
    assert y.ravel().tolist() == [100 * kept + added * value for value in (4, 4)]
    assert dx.ravel().tolist() == [100 * kept + added * value for value in (0, 11, 10)]


def test_im2col_puts_channels_innermost_and_col2im_adds_overlaps():
    x = np.arange(12.0).reshape(1, 2, 3, 2)
    assert ops.im2col(x, 2).tolist() == [[0, 1, 2, 3, 6, 7, 8, 9], [2, 3, 4, 5, 8, 9, 10, 11]]
    assert ops.col2im(np.ones((2, 8)), x.shape, 2)[0, :, :, 0].tolist() == [[1, 2, 1], [1, 2, 1]]


@pytest.mark.parametrize("backend, dtype", WAYS)
@pytest.mark.parametrize("shape", [(2, 31, 1), (2, 7, 19, 3), (3, 6, 11, 17), (1, 5, 4, 10, 2), (9, 30, 30, 8)])
@pytest.mark.parametrize("path", [(1, "same", 1), (2, 1, 2)])
def test_convolution_is_im2col_and_one_product(backend, dtype, shape, path):
    rng, (strides, padding, dilation) = np.random.default_rng(0), path
    x, kernel = rng.standard_normal(shape, dtype), rng.standard_normal((*[3] * (len(shape) - 2), shape[-1], 5), dtype)
    with course.backend(backend):
        y = ops.conv(x, kernel, None, strides, padding, dilation_rate=dilation)
        dy, matrix = rng.standard_normal(y.shape, dtype), kernel.reshape(-1, 5)
        dx, dkernel, dbias = ops.conv_backward(dy, x, kernel, strides, padding, dilation_rate=dilation)
        cols, dy = ops.im2col(x, 3, strides, padding, dilation_rate=dilation), dy.reshape(-1, 5)
        assert_close(dx, ops.col2im(dy @ matrix.T, shape, 3, strides, padding, dilation_rate=dilation), dtype)
    assert_close(y, course.verify.reference.conv(x, kernel, None, *path), dtype)
    assert_close(y, (cols @ matrix).reshape(y.shape), dtype)
    assert_close(dkernel, (cols.T @ dy).reshape(kernel.shape), dtype)
    assert_close(dbias, dy.sum(axis=0, dtype=float), dtype)


def test_true_convolution_flips_the_kernel_and_crops_as_matlab_does():
    image, kernel = [[1, 2, 3], [4, 5, 6]], [[1, 10], [100, 1000]]
    assert ops.convolve2d(image, kernel).tolist() == [[1, 12, 23, 30], [104, 1245, 2356, 3060], [400, 4500, 5600, 6000]]
    assert ops.convolve2d(image, kernel, "same").tolist() == [[1245, 2356, 3060], [4500, 5600, 6000]]
    assert ops.convolve2d(image, kernel, "valid").tolist() == [[1245, 2356]]


def test_layout_conversions():
    array = np.arange(120).reshape(2, 3, 4, 5)
    assert np.array_equal(ops.to_nchw(array), np.einsum("nhwc->nchw", array))
    assert np.array_equal(ops.to_oihw(array), np.einsum("hwio->oihw", array))
    assert np.array_equal(ops.from_nchw(ops.to_nchw(array)), array)
    assert np.array_equal(ops.from_oihw(ops.to_oihw(array)), array)


def test_losses():
    value, gradient = losses.SoftmaxCrossEntropy()(np.log([[1.0, 3], [1, 1]]), [1, 0])
    assert value == pytest.approx(-np.log(0.75 * 0.5) / 2)
    assert gradient == pytest.approx(np.array([[0.125, -0.125], [-0.25, 0.25]]))
    value, gradient = losses.MeanSquaredError()([[1, 2], [3, 4]], [[1, 0], [3, 8]])
    assert (value, gradient.tolist()) == (5, [[0, 1], [0, -2]])


@pytest.mark.filterwarnings("error")
def test_large_scores_do_not_overflow():
    scores = np.array([[1000, -1000]], np.float32)
    assert losses.SoftmaxCrossEntropy()(scores, [1])[0] == 2000
    assert ops.softmax(scores).tolist() == ops.sigmoid(scores).tolist() == [[1, 0]]


def test_relu_stops_the_gradient_on_its_kink():
    layer = layers.ReLU()
    assert layer.forward([[-1, 0, 2]]).tolist() == [[0, 0, 2]]
    assert layer.backward([[5, 6, 7]]).tolist() == [[0, 0, 7]]


def test_batch_norm_keeps_running_statistics_with_the_biased_variance():
    layer = layers.BatchNormalization(momentum=0.75, epsilon=1e-12)
    assert layer.forward(np.array([[1.0], [7.0]])).ravel() == pytest.approx([-1, 1])
    assert layer.predict([[1.0], [4.0]]).ravel() == pytest.approx([0, 3**0.5])
    assert {key: value.item() for key, value in layer.state.items()} == {"mean": 1, "variance": 3}


def test_batch_norm_in_float32_survives_a_large_mean():
    x = np.random.default_rng(0).standard_normal((64, 8, 8, 3), np.float32) + 1000
    assert (
        abs(layers.BatchNormalization().forward(x) - course.verify.reference.batch_norm(x, [1] * 3, [0] * 3)).max()
        < 1e-3
    )


@pytest.mark.parametrize("backend, dtype", WAYS)
def test_dropout_is_inverted_seeded_and_off_in_inference(backend, dtype):
    layer, x = layers.Dropout(0.2, seed=1), np.random.default_rng(0).uniform(1, 2, (50, 21, 19)).astype(dtype)
    with course.backend(backend):
        y = layer.forward(x)
        assert np.mean(y == 0) == pytest.approx(0.2, abs=0.01)
        assert_close(y, np.where(y == 0, 0, x * 1.25), dtype)
        assert np.array_equal(layer.backward(x), y)  # a diagonal matrix is its own adjoint
        assert np.array_equal(layer.predict(x), x) and np.array_equal(layers.Dropout(0).forward(x), x)
        assert np.array_equal(layers.Dropout(0.2, seed=1).forward(x), y) and not np.array_equal(layer.forward(x), y)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic", "lanczos3", "lanczos5"])
def test_a_factor_of_one_copies(mode):
    x = np.array([1, np.nan, 3, np.inf, 0.1, -7]).reshape(1, 2, 3, 1)
    y = ops.upsample(x, 1, mode)
    assert np.array_equal(y, x, equal_nan=True) and not np.shares_memory(x, y)


@pytest.mark.parametrize(
    "mode, percent", [("bilinear", 0), ("bicubic", 7.03), ("lanczos3", 10.32), ("lanczos5", 11.35)]
)
def test_nothing_clamps_the_overshoot_at_a_step(mode, percent):
    step = np.repeat([0.0, 1], 20).reshape(1, -1, 1)
    assert 100 * (ops.upsample(step, 2, mode).max() - 1) == pytest.approx(percent, abs=0.005)


@pytest.mark.parametrize("kind", [layers.Conv2D, layers.Conv2DTranspose])
@pytest.mark.parametrize("name", ["he_normal", "he_uniform", "glorot_normal", "glorot_uniform"])
def test_initializers_have_their_variance(kind, name):
    layer = kind(90, 3, kernel_initializer=name)
    layer.build((None, 5, 5, 30))
    kernel, variance = layer.params["kernel"], 2 / (9 * 30) if "he" in name else 2 / (9 * 30 + 9 * 90)
    assert kernel.var() == pytest.approx(variance, rel=0.04) and not layer.params["bias"].any()
    assert (abs(kernel).max() <= np.sqrt(3 * variance)) == ("uniform" in name)


def test_an_initializer_can_be_a_function():
    layer = layers.Dense(2, kernel_initializer=lambda shape, rng: np.full(shape, 3))
    assert layer.forward([[1, 10]]).tolist() == [[33, 33]]
