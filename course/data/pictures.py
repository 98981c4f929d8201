"""Your own pictures, read through Pillow as a viewer would show them: upright, and on a background."""

import unicodedata
import warnings
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from course.data.dataset import Dataset
from course.data.files import check_size, entries
from course.errors import ArgumentError, FileAccessError, FileFormatError, ShapeError, TooLargeError

if TYPE_CHECKING:
    from PIL.Image import Image

Size = int | tuple[int, int]

FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM")  # not all of Pillow's: an EPS file is a program
# A file named like a picture is read or refused, never skipped as a stray. So the formats that we refuse are here too.
SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".pbm", ".pgm", ".ppm"}
SUFFIXES |= {".heic", ".heif", ".avif", ".jxl", ".jp2", ".svg", ".eps", ".psd", ".tga", ".ico", ".dcm"}


def picture(path: str | Path, size: Size | None = None, *, channels: int = 3, background: float = 1.0) -> np.ndarray:
    """One picture as float32 [height, width, channels] in [0, 1].

    `size`, an int or (height, width), stretches it to that size. `channels` is 3 for colour or 1 for grey.
    `background` is what shows through transparent parts: 1 is white and 0 is black.
    """
    from PIL import Image

    shape = checked_options(size, channels, background)
    image = open_upright(Path(path).expanduser(), shape)
    image = flatten(image, channels, background) if image.mode[0] not in "IF" else deep_grey(image, path, background)
    if shape:
        image = image.resize(shape[::-1], Image.Resampling.BILINEAR)  # it averages when it shrinks, and never rings
    pixels = np.divide(np.atleast_3d(np.asarray(image)), 1 if image.mode == "F" else 255, dtype=np.float32)
    return pixels if pixels.shape[2] == channels else pixels.repeat(channels, axis=2)


def picture_folder(
    folder: str | Path, size: Size | None = None, *, channels: int = 3, background: float = 1.0
) -> Dataset:
    """The pictures in folder/cat/, folder/dog/, ..., read as by `picture`, and sorted by class and file name."""
    folder = Path(folder).expanduser()
    class_folders = sorted((path for path in entries(folder) if path.is_dir()), key=portable_name)
    if not class_folders:
        raise FileFormatError(f"{folder} has no class folders. Sort the pictures into one folder a class inside it.")
    labelled = [(path, label) for label, place in enumerate(class_folders) for path in pictures_in(place)]
    paths, labels = zip(*labelled, strict=True)
    first = picture(paths[0], size, channels=channels, background=background)
    check_size(len(paths) * first.size, f"The {len(paths):,} pictures of {folder} make", "Give a smaller size.")
    x = np.empty((len(paths), *first.shape), np.float32)
    for index, path in enumerate(paths):
        pixels = picture(path, size, channels=channels, background=background) if index else first
        if pixels.shape != first.shape:
            raise ShapeError(
                f"A batch needs pictures of one size, but {paths[0]} has height and width {first.shape[:2]} "
                f"and {path} has {pixels.shape[:2]}. Give a size for them all, such as size=64."
            )
        x[index] = pixels
    return Dataset(x, np.array(labels, np.int64), tuple(map(portable_name, class_folders)))


def portable_name(path: Path) -> str:
    """macOS may store é as e and an accent, which would sort, and so be labelled, differently than elsewhere."""
    return unicodedata.normalize("NFC", path.name)


def pictures_in(folder: Path) -> list[Path]:
    paths = sorted(entries(folder), key=portable_name)
    if nested := [path for path in paths if path.is_dir()]:
        raise FileFormatError(
            f"A class folder should hold pictures, but {folder} holds the folder {nested[0].name}. "
            f"If that is a class, read {folder} instead. If not, move its pictures up or move it away."
        )
    if pictures := [path for path in paths if is_picture(path)]:
        return pictures
    raise FileFormatError(f"The class folder {folder} has no pictures. Add some, or move the folder away.")


def is_picture(path: Path) -> bool:
    """By its suffix, else by its content: pictures saved from the web often have an odd name."""
    from PIL import UnidentifiedImageError

    try:
        if path.suffix.lower() not in SUFFIXES:
            open_upright(path, (1, 1))
    except FileFormatError as error:
        return not isinstance(error.__cause__, UnidentifiedImageError)
    return True


def checked_options(size: Size | None, channels: int, background: float) -> tuple[int, int] | None:
    """The wanted (height, width), if there is one."""
    if channels not in (1, 3):
        raise ArgumentError(f"channels must be 1 (grey) or 3 (colour), but got {channels!r}.")
    if not isinstance(background, Real) or not 0 <= background <= 1:
        raise ArgumentError(f"background must be a number from 0 (black) to 1 (white), but got {background!r}.")
    if size is None:
        return None
    sides = size if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2 or not all(isinstance(side, Integral) and side > 0 for side in sides):
        raise ArgumentError(f"size must be a positive whole number or (height, width), but got {size!r}.")
    height, width = map(int, sides)
    check_size(height * width * channels, f"A picture of size {size} has", "Give a smaller size.")
    return height, width


def open_upright(path: Path, shape: tuple[int, int] | None) -> "Image":
    """The decoded picture. Cameras store it as the sensor saw it, with an EXIF tag that says how to turn it."""
    from PIL import Image, ImageOps

    try:
        file = path.open("rb")
    except OSError as error:
        raise FileAccessError(f"Cannot read {path.absolute()}: {error.strerror}. Name a picture file.") from None
    try:
        with file, warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(file, formats=FORMATS)
            if shape:
                image.draft(None, (4 * max(shape),) * 2)  # a large JPEG decodes faster at a reduced scale
            ImageOps.exif_transpose(image, in_place=True)
            image.load()
            return image
    except Image.DecompressionBombError as error:
        raise TooLargeError(f"{path} is too large. {error} Shrink it in a picture editor.") from None
    except (OSError, SyntaxError, ValueError) as error:  # Pillow's decoders raise all three
        raise FileFormatError(
            f"{path} is damaged, or is in none of the formats {', '.join(FORMATS)}. Save it again as PNG or JPEG."
        ) from error


def flatten(image: "Image", channels: int, background: float) -> "Image":
    """8-bit grey or RGB. Merely dropping alpha would reveal whatever colours hide under the transparent parts."""
    from PIL import Image

    if image.has_transparency_data:
        backdrop = Image.new("L", image.size, round(255 * background)).convert("RGBA")
        image = Image.alpha_composite(backdrop, image.convert("RGBA"))
    image = image.convert("RGB")
    return image.convert("L") if channels == 1 else image


def deep_grey(image: "Image", path: str | Path, background: float) -> "Image":
    """16-bit or floating-point grey as floats in [0, 1]. Pillow's own conversion would clip all above 255 to white."""
    from PIL import Image

    values = np.asarray(image)
    sixteen_bits = image.mode.startswith("I;16") or (image.mode == "I" and image.format == "PPM")
    pixels = np.divide(values, 65535 if sixteen_bits else 1, dtype=np.float32)
    if not (pixels.min() >= 0 and pixels.max() <= 1):
        raise FileFormatError(
            f"{path} has values from {values.min()} to {values.max()}, and does not say which of them is white. "
            "Save it with 8 or 16 unsigned bits, or as floats from 0 to 1."
        )
    if "transparency" in image.info:
        pixels[values == image.info["transparency"]] = background
    return Image.fromarray(pixels)
