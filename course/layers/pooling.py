"""The twelve pooling layers. A public class is a rank."""

from course.arguments import Array, Shape, Sizes, one_of, shape_of, spatial_sizes
from course.geometry import Padding, Window
from course.layers.base import Layer
from course.ops import pooling, ties


class Pooling(Layer):
    rank: int
    window: Window

    def output_shape(self, input_shape: Shape) -> Shape:
        self._check(shape := shape_of("input_shape", input_shape))
        return self.window.output_shape(shape)

    def _check(self, input_shape: Shape) -> None:
        spatial_sizes(self.name, input_shape, self.rank)


class MaxPooling(Pooling):
    def __init__(
        self,
        pool_size: Sizes,
        strides: Sizes | None = None,
        padding: Padding = "valid",
        *,
        ceil_mode: bool = False,
        ties: str = "first",
    ) -> None:
        """Of equal maxima, the "first" gets the gradient, or "all" get the whole of it, or they "split" it."""
        self.window = Window.of_pool(self.rank, pool_size, strides, padding, ceil_mode)
        self.ties = one_of("ties", ties, ("first", "all", "split"))

    def forward(self, x: Array) -> Array:
        maxima = pooling.maxima(x, self.window)
        self.cache.input_shape, self.cache.argmax = x.shape, maxima.argmax
        if self.ties != "first":
            self.cache.winners = ties.winners(x, maxima, self.window)
        return maxima.y

    def backward(self, dy: Array) -> Array:
        if self.ties == "first":
            return pooling.route(dy, self.cache.argmax, self.cache.input_shape)
        return ties.reward(dy, self.cache.winners, self.cache.input_shape, self.window, split=self.ties == "split")


class AveragePooling(Pooling):
    def __init__(
        self,
        pool_size: Sizes,
        strides: Sizes | None = None,
        padding: Padding = "valid",
        *,
        ceil_mode: bool = False,
        count_include_pad: bool = False,
    ) -> None:
        """A window at an edge divides by its real cells, or with count_include_pad by those and its padding."""
        self.window = Window.of_pool(self.rank, pool_size, strides, padding, ceil_mode)
        self.divide_by = pooling.divisor(count_include_pad)

    def forward(self, x: Array) -> Array:
        self.cache.input_shape = x.shape
        return pooling.sums(x, self.window, self.divide_by)

    def backward(self, dy: Array) -> Array:
        return pooling.spread(dy, self.cache.input_shape, self.window, self.divide_by)


class GlobalPooling(Pooling):
    """One window that covers the whole input. The output is [batch, channels]."""

    def output_shape(self, input_shape: Shape) -> Shape:
        self._check(shape := shape_of("input_shape", input_shape))
        return (shape[0], shape[-1])

    def _whole(self, input_shape: Shape) -> Window:
        return Window.of_pool(self.rank, input_shape[1:-1], None, "valid", ceil_mode=False)


class GlobalMaxPooling(GlobalPooling):
    def forward(self, x: Array) -> Array:
        y, self.cache.argmax = pooling.maxima(x, self._whole(x.shape))
        self.cache.input_shape = x.shape
        return y.reshape(len(x), -1)

    def backward(self, dy: Array) -> Array:
        return pooling.route(dy, self.cache.argmax, self.cache.input_shape)


class GlobalAveragePooling(GlobalPooling):
    def forward(self, x: Array) -> Array:
        self.cache.input_shape = x.shape
        return pooling.sums(x, self._whole(x.shape), "real cells").reshape(len(x), -1)

    def backward(self, dy: Array) -> Array:
        shape = self.cache.input_shape
        return pooling.spread(dy.reshape(len(dy), *[1] * self.rank, -1), shape, self._whole(shape), "real cells")


class MaxPooling1D(MaxPooling):
    """The maximum of each window, over [batch, length, channels]."""

    rank = 1


class MaxPooling2D(MaxPooling):
    """The maximum of each window, over [batch, height, width, channels]."""

    rank = 2


class MaxPooling3D(MaxPooling):
    """The maximum of each window, over [batch, depth, height, width, channels]."""

    rank = 3


class AveragePooling1D(AveragePooling):
    """The mean of each window, over [batch, length, channels]."""

    rank = 1


class AveragePooling2D(AveragePooling):
    """The mean of each window, over [batch, height, width, channels]."""

    rank = 2


class AveragePooling3D(AveragePooling):
    """The mean of each window, over [batch, depth, height, width, channels]."""

    rank = 3


class GlobalMaxPooling1D(GlobalMaxPooling):
    """The maximum of each channel of [batch, length, channels]."""

    rank = 1


class GlobalMaxPooling2D(GlobalMaxPooling):
    """The maximum of each channel of [batch, height, width, channels]."""

    rank = 2


class GlobalMaxPooling3D(GlobalMaxPooling):
    """The maximum of each channel of [batch, depth, height, width, channels]."""

    rank = 3


class GlobalAveragePooling1D(GlobalAveragePooling):
    """The mean of each channel of [batch, length, channels]."""

    rank = 1


class GlobalAveragePooling2D(GlobalAveragePooling):
    """The mean of each channel of [batch, height, width, channels]."""

    rank = 2


class GlobalAveragePooling3D(GlobalAveragePooling):
    """The mean of each channel of [batch, depth, height, width, channels]."""

    rank = 3
