"""Finding a data set's files, fetching those that are missing, and opening them."""

import gzip
import io
import os
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from course.errors import FileAccessError, FileFormatError, TooLargeError

MAX_VALUES = 2**29  # 2 GiB as float32: three and a half times CIFAR-10's training images


def check_size(values: int, what: str, remedy: str) -> None:
    if values > MAX_VALUES:
        raise TooLargeError(f"{what} {values:,} values, and the limit is {MAX_VALUES:,}. {remedy}")


def entries(folder: Path) -> list[Path]:
    """What a folder holds, without the hidden files that macOS and Jupyter leave behind."""
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    except OSError as error:
        raise FileAccessError(f"Cannot list {folder.absolute()}: {error.strerror}. Name an existing folder.") from None


def find(folder: Path, name: str) -> Path | None:
    """The file `name`, gzipped or not, in any letter case. Some unzippers write `images.idx3` for `images-idx3`."""

    def plain(name: str) -> str:
        return name.lower().removesuffix(".gz").replace(".", "-")

    return next((path for path in entries(folder) if plain(path.name) == plain(name) and path.is_file()), None)


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedIOBase]:
    """The file's bytes, unzipped if need be. Its content decides: browsers unzip a download and keep its name."""
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError) as error:
        raise damaged(path, f"it cannot be unpacked ({error})") from None
    except OSError as error:
        raise FileAccessError(f"Cannot read {path}: {error.strerror}. Check the file's permissions.") from None


def damaged(path: Path | str, reason: str) -> FileFormatError:
    return FileFormatError(f"{path} is damaged, or is not the file expected: {reason}. Replace it with a fresh copy.")


def download_folder(name: str) -> Path:
    """Where the data set `name` is kept: under COURSE_DATA if that is set, else in the user's cache."""
    import pooch

    folder = Path(os.environ.get("COURSE_DATA") or pooch.os_cache("convnet-course")).expanduser() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileAccessError(f"Cannot create {folder}: {error.strerror}. Set COURSE_DATA to another folder.") from None
    return folder


def download(url: str, sha256: str, folder: Path) -> Path:
    """Fetch one file. pooch gives it its name only once the checksum agrees, so half a download is never read."""
    import pooch

    name = url.rpartition("/")[2]
    remedy = f"Try again, or fetch {url} on another computer and put {name} into {folder}"
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", fname=name, path=folder, progressbar=True))
    except OSError as error:
        raise FileAccessError(f"Could not download {name} ({type(error).__name__}). {remedy}") from error
    except ValueError as error:
        raise FileFormatError(f"The download of {name} had the wrong checksum and was discarded. {remedy}") from error
