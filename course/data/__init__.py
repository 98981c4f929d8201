"""Images as the layers take them: float32 [N, height, width, channels] in [0, 1], with integer labels."""

from course.data.cifar import cifar10
from course.data.dataset import Dataset, split
from course.data.folders import picture_folder
from course.data.idx import fashion_mnist, mnist
from course.data.pictures import picture
from course.data.samples import digits, fashion, photo
from course.data.transforms import Augmenter, Normalizer

__all__ = [
    "Augmenter",
    "Dataset",
    "Normalizer",
    "cifar10",
    "digits",
    "fashion",
    "fashion_mnist",
    "mnist",
    "photo",
    "picture",
    "picture_folder",
    "split",
]
