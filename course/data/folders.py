"""A data set of your own: a folder with one folder of pictures a class."""

import unicodedata
from pathlib import Path

import numpy as np

from course.arguments import Sizes
from course.data.dataset import Dataset
from course.data.files import check_size, entries
from course.data.pictures import decode, picture
from course.errors import FileFormatError, ShapeError

# A file named like a picture is read or refused, never skipped as a stray. So the formats that we refuse are here too.
SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".pbm", ".pgm", ".ppm"}
SUFFIXES |= {".heic", ".heif", ".avif", ".jxl", ".jp2", ".svg", ".eps", ".psd", ".tga", ".ico", ".dcm"}


def picture_folder(
    folder: str | Path, size: Sizes | None = None, *, channels: int = 3, background: float = 1.0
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
    try:
        return path.suffix.lower() in SUFFIXES or bool(decode(path, (1, 1)))
    except FileFormatError:
        return False
