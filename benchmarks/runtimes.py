"""Each runtime's way of doing a piece of work. A job returns [y, dx, dW...] channels-last, or [loss] if it trains."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from works import LEARNING_RATE, MOMENTUM, Work

import course
from course import layers, ops

Job = Callable[[], list[Any]]


def ours(work: Work, backend: str) -> Job:
    layer, x, target = work.set_up()
    if isinstance(layer, course.Sequential):
        layer.compile(course.optimizers.SGD(LEARNING_RATE, momentum=MOMENTUM), course.losses.SoftmaxCrossEntropy())

    def job() -> list[Any]:
        with course.backend(backend), course.threads(2):
            if isinstance(layer, course.Sequential):
                return [layer.train_step(x, target)]
            return [layer.forward(x), layer.backward(target), *layer.grads.values()]

    return job


def copy(work: Work) -> Job | None:
    _, x, dy = work.set_up()
    return None if work.trains else lambda: [x.copy(), dy.copy()]


def _window(layer: Any) -> tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]:
    size, strides, padding = layer.window[:3]
    return size, strides, tuple(k // 2 for k in size) if padding == "same" else padding


def pytorch(work: Work, channels_last: bool) -> Job | None:
    import torch

    torch.set_num_threads(2)
    model, x, target = work.set_up()
    formats = {4: torch.channels_last, 5: torch.channels_last_3d} if channels_last else {}
    shape, image, modules = work.shape, work.shape[1:], []

    def tensor(array: np.ndarray) -> Any:
        return torch.tensor(array).contiguous(memory_format=formats.get(array.ndim, torch.contiguous_format))

    for layer in getattr(model, "layers", [model]):
        module, rank = None, len(shape) - 2
        if layer.name.startswith("Conv"):
            module = getattr(torch.nn, f"Conv{rank}d")(shape[-1], layer.outputs, *_window(layer))
            module.weight.data = tensor(ops.to_oihw(layer.params["kernel"]))
        elif layer.name == "Dense":  # PyTorch flattens with the channels outermost
            module = torch.nn.Linear(shape[-1], layer.outputs)
            module.weight.data = tensor(ops.to_nchw(layer.params["kernel"].T.reshape(-1, *image)).reshape(10, -1))
        elif layer.name == "Flatten":
            module, image = torch.nn.Flatten(), shape[1:]
        elif (module := _torch_module(layer, shape)) is None:
            return None
        if "bias" in layer.params:
            module.bias.data.zero_()
        modules += [module, torch.nn.ReLU(inplace=True)] if layer.get_config().get("activation") else [module]
        shape = layer.output_shape(shape)
    net, inputs = torch.nn.Sequential(*modules), tensor(ops.to_nchw(x))
    if work.trains:
        optimizer, labels = torch.optim.SGD(net.parameters(), LEARNING_RATE, MOMENTUM), torch.tensor(target)

        def step() -> list[Any]:
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(net(inputs), labels)
            loss.backward()
            optimizer.step()
            return [loss.item()]

        return step
    dy, wanted = tensor(target if target.ndim == 2 else ops.to_nchw(target)), [inputs.requires_grad_()]
    wanted += net.parameters()

    def job() -> list[Any]:
        y = net(inputs)
        dx, *rest = torch.autograd.grad(y, wanted, dy)
        rest[:1] = [kernel.permute(*range(2, kernel.ndim), 1, 0) for kernel in rest[:1]]
        return [y.detach().movedim(1, -1), dx.movedim(1, -1), *rest]

    return job


def _torch_module(layer: Any, shape: tuple[int, ...]) -> Any:
    from torch import nn

    rank = len(shape) - 2
    if layer.name.startswith("MaxPooling"):
        return getattr(nn, f"MaxPool{rank}d")(*_window(layer))
    if layer.name.startswith("AveragePooling"):
        return getattr(nn, f"AvgPool{rank}d")(*_window(layer), count_include_pad=False)
    if layer.name == "GlobalAveragePooling2D":
        return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
    if layer.name == "BatchNormalization":
        return nn.BatchNorm2d(shape[-1])
    if layer.name == "ReLU":
        return nn.ReLU(inplace=True)
    if layer.name == "Dropout":
        return nn.Dropout(layer.rate)
    if layer.interpolation == "lanczos5":
        return None
    mode, module = layer.interpolation.removesuffix("3"), nn.Module()
    same_as_ours = mode in ("bicubic", "lanczos")  # without antialias, PyTorch's cubic is another curve
    module.forward = partial(nn.functional.interpolate, scale_factor=layer.size, mode=mode, antialias=same_as_ours)
    return module


def jitted_jax(work: Work) -> Job:
    import jax

    model, x, target = work.set_up()
    chain = getattr(model, "layers", [model])
    params, x, target = jax.device_put(([dict(layer.params) for layer in chain], x, target))

    def forward(params: Any, x: Any, key: Any = None) -> Any:
        for layer, own in zip(chain, params, strict=True):
            x = _jax_layer(layer, own, x, key)
            x = jax.nn.relu(x) if getattr(layer, "activation", None) else x
        return x

    @jax.jit
    def both_passes(params: Any, x: Any, dy: Any) -> list[Any]:
        y, backward = jax.vjp(forward, params, x)
        (grads,), dx = backward(dy)
        return [y, dx, *[grads[key] for key in model.params]]

    def loss(params: Any, x: Any, labels: Any, key: Any) -> Any:
        return -jax.nn.log_softmax(forward(params, x, key))[np.arange(len(x)), labels].mean()

    @jax.jit
    def step(params: Any, velocity: Any, key: Any, x: Any, labels: Any) -> Any:
        value, grads = jax.value_and_grad(loss)(params, x, labels, key)
        velocity = jax.tree.map(lambda v, g: MOMENTUM * v + g, velocity, grads)
        params = jax.tree.map(lambda p, v: p - LEARNING_RATE * v, params, velocity)
        return value, [params, velocity, jax.random.split(key)[0]]

    state = [params, jax.tree.map(jax.numpy.zeros_like, params), jax.random.key(0)]

    def train() -> list[Any]:
        value, state[:] = jax.block_until_ready(step(*state, x, target))
        return [value]

    return train if work.trains else lambda: jax.block_until_ready(both_passes(params, x, target))


def _jax_layer(layer: Any, params: Any, x: Any, key: Any) -> Any:
    import jax
    from jax import lax

    if layer.name.startswith("Conv"):
        _, strides, padding = _window(layer)
        axes = ("NWC", "WIO", "NWC") if x.ndim == 3 else ("NHWC", "HWIO", "NHWC")
        pads = [(p, p) for p in padding]
        return lax.conv_general_dilated(x, params["kernel"], strides, pads, dimension_numbers=axes) + params["bias"]
    if layer.name.startswith(("MaxPooling", "AveragePooling")):
        size, strides, padding = _window(layer)
        window = (1, *size, 1), (1, *strides, 1), [(p, p) for p in (0, *padding, 0)]
        if layer.name.startswith("Max"):
            return lax.reduce_window(x, -np.inf, lax.max, *window)
        with jax.ensure_compile_time_eval():
            counts = lax.reduce_window(np.ones((1, *x.shape[1:-1], 1), np.float32), 0.0, lax.add, *window)
        return lax.reduce_window(x, 0.0, lax.add, *window) / counts
    if isinstance(layer, layers.UpSampling2D):
        if layer.interpolation == "nearest":
            return x.repeat(layer.size[0], 1).repeat(layer.size[1], 2)
        return jax.image.resize(x, layer.output_shape(x.shape), layer.interpolation)
    if layer.name == "BatchNormalization":
        return params["gamma"] * (x - x.mean((0, 1, 2))) * lax.rsqrt(x.var((0, 1, 2)) + 1e-5) + params["beta"]
    if layer.name == "Dropout":
        return x * jax.random.bernoulli(key, 1 - layer.rate, x.shape) / (1 - layer.rate)
    if layer.name == "Dense":
        return x @ params["kernel"] + params["bias"]
    if layer.name == "GlobalAveragePooling2D":
        return x.mean((1, 2))
    return x.reshape(len(x), -1) if layer.name == "Flatten" else x


RUNTIMES: dict[str, Callable[[Work], Job | None]] = {
    "course": partial(ours, backend="numba"),
    "PyTorch NCHW": partial(pytorch, channels_last=False),
    "PyTorch NHWC": partial(pytorch, channels_last=True),
    "JAX": jitted_jax,
    "NumPy path": partial(ours, backend="numpy"),
    "copy": copy,
}
PEERS = ["PyTorch NCHW", "PyTorch NHWC", "JAX"]
