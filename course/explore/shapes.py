"""The few shapes that every drawing is made of. Each writes itself as SVG, and paints itself for a still PNG."""

from __future__ import annotations

import base64
import html
import io
import zlib
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image, ImageDraw, ImageFont

from course.explore.colours import INK, PAPER, rgb

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHARPNESS = 2  # pixels of a PNG for each unit of a drawing
LETTER_WIDTH = 0.58  # of a digit, as a share of the font's size
UNITS_PER_INCH = 96


def themed(markup: str) -> str:
    """Let black and white follow JupyterLab's light or dark theme."""
    return markup.replace(INK, "currentColor").replace(PAPER, "var(--jp-layout-color0,white)")


def png_bytes(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "png", compress_level=1)
    return file.getvalue()


def _pixels(*lengths: float) -> tuple[int, ...]:
    return tuple(round(length * SHARPNESS) for length in lengths)


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    from matplotlib import get_data_path  # its bundled font has arrows and Greek letters; Pillow's has not

    return ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf", max(size, 1))


class Box(NamedTuple):
    """A filled rectangle or, given a `stroke` width, an outline."""

    x: float
    y: float
    width: float
    height: float
    colour: str
    opacity: float = 1
    stroke: float = 0
    dashed: bool = False

    def svg(self, type_scale: float) -> str:
        style = f"fill:none;stroke:{self.colour};stroke-width:{self.stroke}" if self.stroke else f"fill:{self.colour}"
        style = themed(style) + ";stroke-dasharray:5 3" * self.dashed
        place = f'x="{self.x:.1f}" y="{self.y:.1f}" width="{self.width:.1f}" height="{self.height:.1f}"'
        return f'<rect {place} rx="3" opacity="{self.opacity:.2f}" style="{style}"/>'

    def paint(self, image: Image.Image) -> None:
        rim = self.stroke / 2
        corners = _pixels(self.x - rim, self.y - rim, self.x + self.width + rim, self.y + self.height + rim)
        colour = (*rgb(self.colour), round(255 * self.opacity))
        fill, outline = (None, colour) if self.stroke else (colour, None)
        ImageDraw.Draw(image, "RGBA").rounded_rectangle(corners, 3 * SHARPNESS, fill, outline, *_pixels(self.stroke))


class Text(NamedTuple):
    """One line, centred on (x, y), that shrinks until it fits into `room`."""

    x: float
    y: float
    words: str
    room: float
    size: float = 14
    colour: str = INK
    bold: bool = False

    def _size(self, type_scale: float) -> float:
        return min(self.size * type_scale, self.room / (LETTER_WIDTH * max(len(self.words), 1)))

    def svg(self, type_scale: float) -> str:
        style = f"fill:{themed(self.colour)};font-size:{self._size(type_scale):.1f}px" + ";font-weight:600" * self.bold
        words = html.escape(self.words).replace("$", "&#36;")
        return f'<text x="{self.x:.1f}" y="{self.y:.1f}" dy=".35em" text-anchor="middle" style="{style}">{words}</text>'

    def paint(self, image: Image.Image) -> None:
        font = _font(*_pixels(self._size(1) * 0.92), bold=self.bold)
        x, y = _pixels(self.x, self.y)
        ImageDraw.Draw(image).text((x, y), self.words, self.colour, font, anchor="mm")


class Line(NamedTuple):
    """A path through `points`, which are complex offsets from (x, y). With no `stroke` width it is filled."""

    x: float
    y: float
    points: tuple[complex, ...]
    colour: str
    stroke: float = 0

    def svg(self, type_scale: float) -> str:
        points = " ".join(f"{self.x + point.real:.1f},{self.y + point.imag:.1f}" for point in self.points)
        style = f"fill:none;stroke:{self.colour};stroke-width:{self.stroke}" if self.stroke else f"fill:{self.colour}"
        return f'<polyline points="{points}" stroke-linecap="round" style="{themed(style)}"/>'

    def paint(self, image: Image.Image) -> None:
        points = [_pixels(self.x + point.real, self.y + point.imag) for point in self.points]
        if self.stroke:
            ImageDraw.Draw(image).line(points, self.colour, round(self.stroke * SHARPNESS), joint="curve")
        else:
            ImageDraw.Draw(image).polygon(points, self.colour)


class Raster(NamedTuple):
    """An image whose pixels stay square however far it is enlarged."""

    x: float
    y: float
    width: float
    height: float
    pixels: Image.Image

    def svg(self, type_scale: float) -> str:
        data = base64.b64encode(png_bytes(self.pixels)).decode()
        place = f'x="{self.x:.1f}" y="{self.y:.1f}" width="{self.width:.1f}" height="{self.height:.1f}"'
        style = "image-rendering:pixelated" if self.width >= self.pixels.width else ""
        return f'<image {place} preserveAspectRatio="none" style="{style}" href="data:image/png;base64,{data}"/>'

    def paint(self, image: Image.Image) -> None:
        width, height, x, y = _pixels(max(self.width, 1), max(self.height, 1), self.x, self.y)
        image.paste(self.pixels.resize((width, height), Image.Resampling.NEAREST), (x, y))


class Chart(NamedTuple):
    """A matplotlib figure."""

    x: float
    y: float
    figure: Figure

    def svg(self, type_scale: float) -> str:
        from matplotlib import rc_context
        from matplotlib.backends.backend_svg import FigureCanvasSVG

        file, canvas = io.StringIO(), self.figure.canvas
        with rc_context({"svg.hashsalt": "course"}):  # or else equal figures get different ids
            FigureCanvasSVG(self.figure).print_svg(file)  # savefig would draw it twice
        self.figure.set_canvas(canvas)
        body = file.getvalue().partition("</defs>")[2].removesuffix("</svg>\n")  # drops a page-wide style sheet
        unique = f"p{zlib.crc32(body.encode())}"  # a clip path must not be looked up in another, hidden, cell
        body = body.replace('id="p', f'id="{unique}').replace("url(#p", f"url(#{unique}")
        place = f"translate({self.x:.1f} {self.y:.1f}) scale({UNITS_PER_INCH / 72:.4f})"
        return f'<g transform="{place}" fill="currentColor" stroke-linejoin="round">{themed(body)}</g>'

    def paint(self, image: Image.Image) -> None:
        file = io.BytesIO()
        self.figure.savefig(file, format="png", dpi=UNITS_PER_INCH * SHARPNESS, pil_kwargs={"compress_level": 0})
        x, y = _pixels(self.x, self.y)
        image.paste(Image.open(file), (x, y))


Shape = Box | Text | Line | Raster | Chart
