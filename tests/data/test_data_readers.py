import gzip

import numpy as np
import pytest
from data_files import archive_bytes, assert_holds, idx_bytes, random_images, write_cifar_folder, write_idx_folder

from course import data
from course.errors import FileAccessError, FileFormatError, TooLargeError

TRAIN, TEST = random_images(12, 4, 5), random_images(3, 4, 5)
IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"
PICTURES, KINDS = random_images(12, 32, 32, 3)


@pytest.fixture
def idx(tmp_path):
    return write_idx_folder(tmp_path / "données", TRAIN, TEST)


@pytest.fixture
def cifar(tmp_path):
    return write_cifar_folder(tmp_path / "cifar-10-batches-bin", PICTURES, KINDS)


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    "rename",
    [str, str.upper, lambda name: name.replace("-idx", ".idx"), lambda name: name.removesuffix(".gz") + ".gz"],
    ids=["official", "upper case", "dotted", "named .gz"],
)
def test_idx_files_however_they_were_saved(tmp_path, zipped, rename):
    for path in list(write_idx_folder(tmp_path, TRAIN, TEST, zipped).iterdir()):
        path.rename(path.with_name(rename(path.name)))
    (tmp_path / f"._{IMAGES}").write_bytes(b"left by macOS")
    train, test = data.mnist(str(tmp_path))
    assert_holds(train, *TRAIN)
    assert_holds(test, *TEST)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_idx_file_cut_anywhere_is_refused_by_name(idx, pack):
    whole = pack(idx_bytes(TRAIN[0]))
    for length in range(len(whole)):
        (idx / IMAGES).write_bytes(whole[:length])
        with pytest.raises(FileFormatError, match=IMAGES):
            data.mnist(idx)


@pytest.mark.parametrize(
    "name, content, error, cause",
    [
        (IMAGES, idx_bytes(TRAIN[1]), FileFormatError, "should be 0x00000803, but is 0x00000801"),
        (IMAGES, b"<!DOCTYPE html><title>Sign in</title>", FileFormatError, "magic number"),
        (IMAGES, idx_bytes(TRAIN[0]) + b"\0", FileFormatError, "holds more"),
        (IMAGES, idx_bytes(TRAIN[0][:0]), FileFormatError, "empty"),
        (IMAGES, b"\0\0\x08\x03" + b"\xff" * 20, TooLargeError, "promises"),
        (LABELS, b"\0\0\x08\x01\x10\0\0\0abc", FileFormatError, "promises 268,435,456 .* only 3"),
        (LABELS, idx_bytes(TEST[1]), FileFormatError, "3 labels for the 12 images"),
        (LABELS, idx_bytes(np.full(12, 10, np.uint8)), FileFormatError, "has a 10"),
    ],
    ids=["swapped", "web page", "too long", "empty", "huge header", "lying header", "lengths", "label"],
)
def test_a_bad_idx_file_is_refused_with_its_name_and_the_cause(idx, name, content, error, cause):
    (idx / name).write_bytes(content)
    with pytest.raises(error, match=f"{name}.*{cause}"):
        data.fashion_mnist(idx)


def test_digits_are_not_taken_for_clothes(idx):
    (idx / LABELS).write_bytes(idx_bytes(np.array([5, 0, 4, 1, 9, 2, 1, 3, 1, 4, 3, 5], np.uint8)))
    assert data.mnist(idx)[0].classes[5] == "5"
    with pytest.raises(FileFormatError, match="data.mnist"):
        data.fashion_mnist(idx)


def test_a_missing_file_or_folder_is_named(idx):
    (idx / LABELS).unlink()
    with pytest.raises(FileAccessError, match=f"données has no {LABELS}"):
        data.mnist(idx)
    for load in (data.mnist, data.cifar10):
        with pytest.raises(FileAccessError, match="nowhere"):
            load(idx / "nowhere")


def assert_is_our_cifar(path):
    train, test = data.cifar10(path)
    assert_holds(train, PICTURES[:10], KINDS[:10])
    assert_holds(test, PICTURES[10:], KINDS[10:])
    assert train.x.flags.c_contiguous


def test_cifar_from_its_folder_or_the_one_above(cifar):
    assert_is_our_cifar(cifar)
    assert_is_our_cifar(cifar.parent)


@pytest.mark.parametrize("suffix, unpack", [(".tar.gz", bytes), (".tar", gzip.decompress)])
def test_cifar_from_its_archive(cifar, suffix, unpack):
    (cifar / "._test_batch.bin").write_bytes(b"left by macOS")
    archive = cifar.parent / "downloads" / f"cifar-10-binary{suffix}"
    archive.parent.mkdir()
    archive.write_bytes(unpack(archive_bytes(cifar)))
    assert_is_our_cifar(archive)
    assert_is_our_cifar(archive.parent)
    assert list(archive.parent.iterdir()) == [archive]


@pytest.mark.parametrize(
    "spoil",
    [lambda b: b[: len(b) // 2], lambda b: b[:-4], lambda b: b[:9000] + bytes([b[9000] ^ 1]) + b[9001:], lambda b: b""],
    ids=["half", "last bytes", "one bit", "empty"],
)
def test_a_damaged_archive_is_refused_by_name(cifar, spoil):
    archive = cifar.parent / "spoilt.tar.gz"
    archive.write_bytes(spoil(archive_bytes(cifar)))
    with pytest.raises(FileFormatError, match="spoilt.tar.gz"):
        data.cifar10(archive)


@pytest.mark.parametrize("size, cause", [(0, "whole records"), (3072, "whole records"), (3073, "has a 77")])
def test_a_bad_batch_is_refused_by_name(cifar, size, cause):
    (cifar / "data_batch_3.bin").write_bytes(bytes([77]) * size)
    with pytest.raises(FileFormatError, match=f"data_batch_3.bin.*{cause}"):
        data.cifar10(cifar)


def test_a_missing_batch_is_named(cifar):
    (cifar / "data_batch_1.bin").unlink()
    with pytest.raises(FileAccessError, match="has no data_batch_1.bin"):
        data.cifar10(cifar)


def test_the_pickled_version_is_refused_with_the_remedy(cifar):
    for path in list(cifar.iterdir()):
        path.rename(path.with_suffix(""))
    archive = cifar.parent / "cifar-10-python.tar.gz"
    archive.write_bytes(archive_bytes(cifar))
    for path in (cifar, archive):
        with pytest.raises(FileAccessError, match="Use the binary version"):
            data.cifar10(path)
