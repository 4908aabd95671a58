import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sk_metaopt.datasets import load_image_folder

Image = pytest.importorskip("PIL.Image", reason="needs the cnn extra")


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)


def test_classes_order_and_stray_files(tmp_path):
    for name, level in [("dogs/b.PNG", 30), ("dogs/a/deep.png", 20), ("été/x.bmp", 40)]:
        save(Image.new("L", (5, 7), level), tmp_path / name)
    for stray in ("cover.png", ".ipynb_checkpoints/a.png", "__MACOSX/dogs/b.png"):
        save(Image.new("L", (5, 7)), tmp_path / stray)
    for stray in ("dogs/._b.PNG", "dogs/Thumbs.db", "dogs/notes.txt", "labels.csv"):
        (tmp_path / stray).write_text("no image")
    data = load_image_folder(tmp_path, size=(4, 6))
    assert (data.images.shape, data.images.dtype) == ((3, 4, 6, 3), np.uint8)
    assert data.images[:, 0, 0, 0].tolist() == [20, 30, 40]
    assert data.target.tolist() == ["dogs", "dogs", "été"]
    assert data.filenames[1] == str(tmp_path / "dogs" / "b.PNG")
    assert load_image_folder(tmp_path, size=5, colour="grey").images.shape == (3, 5, 5)


@pytest.mark.parametrize(
    ("mode", "colour", "file_format", "expected"),
    [
        ("RGBA", (200, 0, 0, 0), "PNG", (255, 255, 255)),
        ("RGBA", (200, 10, 0, 255), "PNG", (200, 10, 0)),
        ("LA", (0, 128), "PNG", (127, 127, 127)),
        ("P", (0, 90, 200), "GIF", (0, 90, 200)),
        ("CMYK", (255, 0, 0, 0), "JPEG", (0, 255, 255)),
        ("I;16", 25_700, "PNG", (100, 100, 100)),
        ("F", 0.2, "TIFF", (51, 51, 51)),
        ("1", 1, "BMP", (255, 255, 255)),
    ],
)
def test_colour_modes_whatever_the_extension(tmp_path, mode, colour, file_format, expected):
    save(Image.new(mode, (8, 8), colour), tmp_path / "a" / "x.jpg", format=file_format)
    assert_allclose(load_image_folder(tmp_path).images[0, 3, 3], expected, atol=1)


def test_exif_orientation(tmp_path):
    upright = np.arange(12, dtype=np.uint8).reshape(3, 4)
    exif = Image.Exif()
    exif[274] = 6
    save(Image.fromarray(np.rot90(upright)), tmp_path / "a" / "x.png", exif=exif)
    assert_array_equal(load_image_folder(tmp_path, size=(3, 4), colour="grey").images[0], upright)


@pytest.mark.parametrize("length", [0, 10, 1500])
def test_unreadable_image_is_named(tmp_path, length):
    path = tmp_path / "a" / "broken.jpg"
    save(Image.effect_noise((64, 64), 50), path)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ValueError, match=r"Cannot read the image .*broken\.jpg"):
        load_image_folder(tmp_path)


def test_folder_without_classes(tmp_path):
    save(Image.new("L", (4, 4)), tmp_path / "x.png")
    with pytest.raises(ValueError, match="no class folders"):
        load_image_folder(tmp_path)
    with pytest.raises(FileNotFoundError, match="nowhere"):
        load_image_folder(tmp_path / "nowhere")


def test_real_photographs(shared_data, tmp_path):
    originals = load_image_folder(shared_data / "images" / "fire-originals")
    assert originals.target.tolist() == ["fire"] * 2 + ["normal"] * 11
    assert originals.images.std(axis=(1, 2)).min() > 15

    (tmp_path / "odd").symlink_to(shared_data / "images" / "other-odd")
    (tmp_path / "source").mkdir()
    shutil.copy(shared_data / "images" / "fire" / "fire" / "fire_001.jpg", tmp_path / "source")
    landscape, cmyk, grey, source = load_image_folder(tmp_path).images.astype(float)
    assert abs(cmyk - source).mean() < 3
    assert abs(grey[..., 0] - source @ [0.299, 0.587, 0.114]).mean() < 3
    assert landscape[:8].mean() > 1.5 * landscape[-8:].mean()  # the sky is at the top
