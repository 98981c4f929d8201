"""Tiny data sets in the official formats, written byte by byte without the readers' help."""

import gzip
import io
import tarfile

import numpy as np

BATCH_NAMES = [f"data_batch_{number}.bin" for number in range(1, 6)] + ["test_batch.bin"]


def idx_bytes(array):
    return bytes([0, 0, 8, array.ndim]) + b"".join(n.to_bytes(4, "big") for n in array.shape) + bytes(array.flat)


def write_idx_folder(folder, train, test, zipped=False):
    """train and test are each (uint8 images [N, H, W], uint8 labels [N])."""
    folder.mkdir(exist_ok=True)
    for part, (images, labels) in {"train": train, "t10k": test}.items():
        for name, array in {f"{part}-images-idx3-ubyte": images, f"{part}-labels-idx1-ubyte": labels}.items():
            if zipped:
                (folder / f"{name}.gz").write_bytes(gzip.compress(idx_bytes(array)))
            else:
                (folder / name).write_bytes(idx_bytes(array))
    return folder


def random_images(count, *shape):
    rng = np.random.default_rng(count)
    return rng.integers(0, 256, (count, *shape), dtype=np.uint8), rng.integers(0, 10, count, dtype=np.uint8)


def write_cifar_folder(folder, images, labels):
    """uint8 images [N, 32, 32, 3], dealt in order into six equal batches."""
    folder.mkdir(exist_ok=True)
    for name, indices in zip(BATCH_NAMES, np.split(np.arange(len(images)), 6), strict=True):
        with (folder / name).open("wb") as file:
            for index in indices:
                file.write(bytes([labels[index]]))
                for channel in range(3):
                    file.write(bytes(images[index, :, :, channel].flat))
    return folder


def archive_bytes(folder):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.add(folder, "cifar-10-batches-bin")
    return buffer.getvalue()


def assert_holds(dataset, images, labels):
    assert (dataset.x.dtype, dataset.y.dtype) == (np.float32, np.int64)
    np.testing.assert_allclose(dataset.x, images.reshape(*images.shape[:3], -1) / 255, rtol=1e-7)
    np.testing.assert_array_equal(dataset.y, labels)
