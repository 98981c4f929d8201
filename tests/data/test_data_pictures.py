import numpy as np
import pytest
from PIL import Image

from course import data
from course.errors import ArgumentError, FileAccessError, FileFormatError, ShapeError, TooLargeError

RGB = np.random.default_rng(0).integers(0, 256, (4, 6, 3), dtype=np.uint8)
GREY = RGB[..., 0]
COLOUR = Image.fromarray(RGB)


def saved(path, image=COLOUR, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def assert_shows(pixels, expected, tolerance=1e-4):
    assert pixels.dtype == np.float32
    np.testing.assert_allclose(pixels * 255, expected, atol=tolerance)


@pytest.mark.parametrize(
    "name, image",
    [
        ("rgb.PNG", COLOUR),
        ("rgb.bmp", COLOUR),
        ("opaque.png", COLOUR.convert("RGBA")),
        ("palette.png", COLOUR.quantize()),
        ("palette.gif", COLOUR.quantize()),
        ("cmyk.tif", COLOUR.convert("CMYK")),
    ],
)
def test_every_colour_mode_gives_the_same_pixels(tmp_path, name, image):
    path = saved(tmp_path / name, image)
    assert_shows(data.picture(path), RGB)
    assert_shows(data.picture(path, channels=1), (RGB @ [0.299, 0.587, 0.114])[..., None], tolerance=0.51)


@pytest.mark.parametrize(
    "name, values",
    [
        ("8.png", GREY),
        ("16.png", GREY.astype("<u2") * 257),
        ("16.tif", GREY.astype("<u2") * 257),
        ("big-endian.tif", (GREY.astype("u2") * 257).astype(">u2")),
        ("16.pgm", GREY.astype("i4") * 257),
        ("float.tif", GREY.astype("f4") / 255),
    ],
)
def test_every_depth_of_grey_gives_the_same_pixels(tmp_path, name, values):
    path = saved(tmp_path / name, Image.fromarray(values))
    assert_shows(data.picture(path, channels=1), GREY[..., None])
    assert_shows(data.picture(path), np.dstack([GREY] * 3))
    assert_shows(
        data.picture(path, (2, 3)), data.picture(saved(tmp_path / "a.png", Image.fromarray(GREY)), (2, 3)) * 255, 1
    )


def test_a_dark_16_bit_picture_stays_dark(tmp_path):
    path = saved(tmp_path / "dark.png", Image.fromarray(GREY.astype("u2")))
    assert_shows(data.picture(path, channels=1), GREY[..., None] / 257)


def test_a_16_bit_tiff_in_which_zero_is_white(tmp_path):
    path = saved(tmp_path / "x-ray.tif", Image.fromarray(GREY.astype("u2") * 257), tiffinfo={262: 0})
    assert_shows(data.picture(path, channels=1), 255 - GREY[..., None])


def test_a_12_bit_tiff_reaches_white(tmp_path):
    path = saved(tmp_path / "microscope.tif", Image.new("I;16", (2, 1), 65535))
    bits_tag = b"\x02\x01\x03\0\x01\0\0\0"
    path.write_bytes(path.read_bytes().replace(bits_tag + bytes([16]), bits_tag + bytes([12])))
    assert np.asarray(Image.open(path)).tolist() == [[4095, 4095]]
    assert_shows(data.picture(path), 255)


def test_black_and_white(tmp_path):
    path = saved(tmp_path / "bits.png", Image.fromarray(GREY > 127))
    assert_shows(data.picture(path, channels=1), 255 * (GREY[..., None] > 127))


def test_a_cmyk_jpeg_is_not_inverted(tmp_path):
    path = saved(tmp_path / "print.jpg", Image.new("CMYK", (8, 8), (0, 255, 255, 0)))
    assert_shows(data.picture(path)[0, 0], [255, 0, 0], tolerance=2)


@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_values_with_no_known_white_are_refused(tmp_path, dtype):
    with pytest.raises(FileFormatError, match="scan.tif.*white"):
        data.picture(saved(tmp_path / "scan.tif", Image.fromarray(GREY.astype(dtype))))


@pytest.mark.parametrize("background", [0, 1])
def test_alpha_blends_with_the_background(tmp_path, background):
    alpha = RGB[..., 1:2] / 255
    for colours in (RGB, GREY[..., None]):
        path = saved(tmp_path / "a.png", Image.fromarray(np.dstack([colours, RGB[..., 1]])))
        expected = np.broadcast_to(colours * alpha + 255 * background * (1 - alpha), RGB.shape)
        assert_shows(data.picture(path, background=background), expected, tolerance=1)


@pytest.mark.parametrize("mode, dtype", [("P", "u1"), ("L", "u1"), ("I;16", "u2")])
def test_one_transparent_colour(tmp_path, mode, dtype):
    image = Image.fromarray(np.array([[0, 7]], dtype)).convert(mode)
    assert_shows(data.picture(saved(tmp_path / "a.png", image, transparency=7), channels=1).ravel(), [0, 255])


STORED_AS = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_exif_rotation(tmp_path, suffix, orientation):
    upright = GREY.repeat(32, axis=0).repeat(32, axis=1)
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = saved(tmp_path / f"a{suffix}", Image.fromarray(STORED_AS[orientation](upright)), exif=exif)
    assert_shows(data.picture(path)[16::32, 16::32, 0], GREY, tolerance=4)
    assert_shows(data.picture(path, (12, 12))[1::3, :, 0].mean(axis=1), GREY.mean(axis=1), tolerance=12)


def test_an_odd_exif_tag_does_not_stop_the_rotation(tmp_path):
    exif = Image.Exif()
    exif.update({0x010F: "a camera", 0x0112: 6})
    text_as_resolution = exif.tobytes().replace(b"\x01\x0f\0\x02", b"\x01\x1a\0\x02")
    assert text_as_resolution != exif.tobytes()
    assert_shows(data.picture(saved(tmp_path / "a.png", exif=text_as_resolution)), np.rot90(RGB, -1))


def test_size_is_height_then_width_and_shrinking_averages(tmp_path):
    path = saved(tmp_path / "checks.png", Image.fromarray(np.indices((60, 60)).sum(axis=0) % 2 == 0))
    assert_shows(data.picture(path, (3, 5)), np.full((3, 5, 3), 127.5), tolerance=2)


@pytest.mark.parametrize(
    "options", [{"size": 0}, {"size": 2.5}, {"size": (8, 8, 3)}, {"channels": 4}, {"background": 255}]
)
def test_bad_options(tmp_path, options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        data.picture(saved(tmp_path / "a.png"), **options)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".gif", ".bmp", ".tif", ".webp", ".avif", ".ppm"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_truncated_picture_is_refused_by_name(tmp_path, suffix):
    path = saved(tmp_path / f"cut{suffix}", COLOUR.resize((64, 64)))
    whole = path.read_bytes()
    for length in range(0, len(whole) * 9 // 10, 97):
        path.write_bytes(whole[:length])
        with pytest.raises(FileFormatError, match=path.name):
            data.picture(path)


def test_postscript_is_never_run(tmp_path):
    with pytest.raises(FileFormatError, match="none of the formats"):
        data.picture(saved(tmp_path / "a.png", format="EPS"))


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    (tmp_path / "vast.pgm").write_bytes(b"P5 20000 20000 255 ")
    with pytest.raises(TooLargeError, match="vast.pgm"):
        data.picture(tmp_path / "vast.pgm")


def test_a_missing_picture_is_named(tmp_path):
    with pytest.raises(FileAccessError, match="nothing.png"):
        data.picture(tmp_path / "nothing.png")


@pytest.fixture
def pets(tmp_path):
    for name, level in {"猫/b.PNG": 40, "猫/a.bmp": 30, "e\u0301lan/ü.png": 20, "fox/no suffix": 10}.items():
        saved(tmp_path / name, Image.new("L", (level, 8), level), format="PNG")
    return tmp_path


def test_a_folder_with_mixed_sizes_odd_names_and_strays(pets):
    for stray in (".DS_Store", "README.txt", "fox/Thumbs.db", "fox/._a.jpg", "fox/notes", "__MACOSX/fox/._a.jpg"):
        (pets / stray).parent.mkdir(parents=True, exist_ok=True)
        (pets / stray).write_bytes(b"not a picture")
    (pets / "fox/prices.txt").write_bytes(b"P1 costs more than P2")
    saved(pets / "fox/.ipynb_checkpoints/a-checkpoint.png")
    x, y, classes = data.picture_folder(str(pets), 5)
    assert (x.shape, y.dtype, y.tolist(), classes) == ((4, 5, 5, 3), np.int64, [0, 1, 2, 2], ("fox", "élan", "猫"))
    assert_shows(x[:, 0, 0, 0], [10, 20, 30, 40])


def test_mixed_sizes_ask_for_a_size(pets):
    with pytest.raises(ShapeError, match="size=64"):
        data.picture_folder(pets)


@pytest.mark.parametrize("name", ["IMG_1.HEIC", "broken.JPG"])
def test_an_unreadable_picture_is_not_skipped_as_a_stray(pets, name):
    (pets / "fox" / name).write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(FileFormatError, match=f"{name}.*PNG or JPEG"):
        data.picture_folder(pets, 5)


def test_a_folder_at_the_wrong_level_is_refused(pets):
    with pytest.raises(FileFormatError, match="no class folders"):
        data.picture_folder(pets / "fox", 5)
    saved(pets / "all/train/cat/a.png")
    with pytest.raises(FileFormatError, match="train holds the folder cat"):
        data.picture_folder(pets / "all", 5)


def test_an_empty_class_is_refused(pets):
    (pets / "New folder").mkdir()
    with pytest.raises(FileFormatError, match="New folder has no pictures"):
        data.picture_folder(pets, 5)


def test_a_folder_too_large_for_memory_asks_for_a_smaller_size(pets, monkeypatch):
    monkeypatch.setattr("course.data.files.MAX_VALUES", 299)
    with pytest.raises(TooLargeError, match="4 pictures.*300 values.*smaller size"):
        data.picture_folder(pets, 5)
