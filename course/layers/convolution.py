"""Convolution and transposed convolution. A public class is a rank."""

from course import ops
from course.arguments import Array, Shape, Sizes, shape_of, spatial_sizes
from course.geometry import Padding, Window
from course.layers.initializers import Initializer
from course.layers.weighted import Weighted
from course.ops import convolution
from course.ops.linear import bias_gradient


class Windowed(Weighted):
    """A kernel that slides."""

    rank: int
    window: Window

    def _check(self, input_shape: Shape) -> None:
        spatial_sizes(self.name, input_shape, self.rank)
        self._check_channels(input_shape, "channels", "Channels come last: for NCHW data, use ops.from_nchw.")


class Conv(Windowed):
    def __init__(
        self,
        filters: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Padding = "valid",
        *,
        dilation_rate: Sizes = 1,
        activation: str | None = None,
        use_bias: bool = True,
        kernel_initializer: Initializer = "he_normal",
        seed: int = 0,
    ) -> None:
        super().__init__("filters", filters, activation, use_bias, kernel_initializer, seed)
        self.window = Window.of_conv(self.rank, kernel_size, strides, padding, dilation_rate)

    def forward(self, x: Array) -> Array:
        fuse = self.activation == "relu"
        y = convolution.forward(x, self._kernel(x), self.params.get("bias"), self.window, relu=fuse)
        return self._remember(x, y if fuse else self._activate(y))

    def backward(self, dy: Array) -> Array:
        dy, x = self._through_activation(dy), self.cache.x
        self._set_grads(convolution.kernel_gradient(dy, x, self.window), bias_gradient(dy))
        if not self._dx_wanted:
            return x[:0]
        return convolution.input_gradient(dy, self._kernel(x), x.shape, self.window)

    def output_shape(self, input_shape: Shape) -> Shape:
        self._check(shape := shape_of("input_shape", input_shape))
        return self.window.output_shape(shape, self.outputs)

    def _kernel_shape(self, inputs: int) -> Shape:
        return (*self.window.size, inputs, self.outputs)


class ConvTranspose(Windowed):
    def __init__(
        self,
        filters: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Padding = "valid",
        *,
        output_padding: Sizes = 0,
        activation: str | None = None,
        use_bias: bool = True,
        kernel_initializer: Initializer = "he_normal",
        seed: int = 0,
    ) -> None:
        super().__init__("filters", filters, activation, use_bias, kernel_initializer, seed)
        self.window = Window.of_conv(self.rank, kernel_size, strides, padding)
        self.output_padding = self.window.output_padding(output_padding)

    def forward(self, x: Array) -> Array:
        path = self.window.strides, self.window.padding
        y = ops.conv_transpose(x, self._kernel(x), self.params.get("bias"), *path, output_padding=self.output_padding)
        return self._remember(x, self._activate(y))

    def backward(self, dy: Array) -> Array:
        dy, x, path = self._through_activation(dy), self.cache.x, (self.window.strides, self.window.padding)
        gradients = ops.conv_transpose_backward(dy, x, self._kernel(x), *path, output_padding=self.output_padding)
        self._set_grads(gradients.dkernel, gradients.dbias)
        return gradients.dx

    def output_shape(self, input_shape: Shape) -> Shape:
        self._check(shape := shape_of("input_shape", input_shape))
        return self.window.transposed_shape(shape, self.outputs, self.output_padding)

    def _kernel_shape(self, inputs: int) -> Shape:
        return (*self.window.size, self.outputs, inputs)


class Conv1D(Conv):
    """Cross-correlation with a kernel [k..., in, out], over [batch, length, channels]."""

    rank = 1


class Conv2D(Conv):
    """Cross-correlation with a kernel [k..., in, out], over [batch, height, width, channels]."""

    rank = 2


class Conv3D(Conv):
    """Cross-correlation with a kernel [k..., in, out], over [batch, depth, height, width, channels]."""

    rank = 3


class Conv1DTranspose(ConvTranspose):
    """A convolution's dx as a layer, with a kernel [k..., out, in], over [batch, length, channels]."""

    rank = 1


class Conv2DTranspose(ConvTranspose):
    """A convolution's dx as a layer, with a kernel [k..., out, in], over [batch, height, width, channels]."""

    rank = 2


class Conv3DTranspose(ConvTranspose):
    """A convolution's dx as a layer, with a kernel [k..., out, in], over [batch, depth, height, width, channels]."""

    rank = 3
