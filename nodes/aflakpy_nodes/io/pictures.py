"""Sets of labelled pictures."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aflakpy import (
    AflakError,
    InputFile,
    Pictures,
    load_sample,
    node,
    open_npz,
    progress,
    reader,
    reading,
)
from aflakpy_nodes.io.images import PICTURES, check_size


@reader(".zip", ".npz", default=True)
@node("io.read_pictures", version=1, title="Read picture set")
def read_pictures(file: InputFile) -> Pictures:
    """Open a folder or a ZIP file with a subfolder for each class, or an NPZ file.

    An NPZ file has "images", as [picture, y, x] or [picture, y, x, colour] with the top row first,
    and may have "labels", and "class_names" that these index.

    Parameters
    ----------
    file
        The folder or the file.

    Returns
    -------
    result
        The pictures, from 0 to 1.
    """
    if file.sample:
        return load_sample(file.sample, Pictures)
    path = file.path
    with reading(path, "a set of pictures"):
        if path.is_dir():
            names = [member.relative_to(path).as_posix() for member in path.rglob("*")]
            return _decoded(names, lambda name: (path / name).read_bytes())
        if path.suffix.lower() == ".npz":
            return _from_npz(path)
        with zipfile.ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()))
            return _decoded(archive.namelist(), archive.read)


def _decoded(names: list[str], read: Callable[[str], bytes]) -> Pictures:
    from PIL import Image, ImageOps

    names = sorted(
        n for n in names if PurePath(n).suffix.lower() in PICTURES and PurePath(n).name[0] != "."
    )
    if not names:
        raise AflakError("it holds no pictures")
    images, total = [], 0
    for done, name in enumerate(names):
        progress(done, len(names))
        try:
            with Image.open(io.BytesIO(read(name))) as picture:
                check_size(
                    total := total + picture.width * picture.height * len(picture.getbands())
                )
                upright = ImageOps.exif_transpose(picture)
                is_grey = len(upright.getbands()) == 1 and upright.mode != "P"
                images.append(
                    _unit_range(np.asarray(upright if is_grey else upright.convert("RGB")))
                )
        except OSError:
            raise AflakError(f"{name} is damaged, or is not a picture") from None
    return Pictures(tuple(images), np.array([PurePath(name).parent.as_posix() for name in names]))


def _from_npz(path: Path) -> Pictures:
    with open_npz(path, "images") as archive:
        images = archive["images"]
        if images.ndim < 3 or images.shape[3:] not in ((), (1,), (3,)):
            raise AflakError(f'"images" has shape {images.shape}')
        labels = archive["labels"] if "labels" in archive else np.zeros(len(images), int)
        if "class_names" in archive and labels.dtype.kind in "ui":
            labels = archive["class_names"][labels]
    if images.dtype != bool and 1 < images.max(initial=0) <= 255:
        images = images / np.float32(255)
    return Pictures(tuple(map(_unit_range, images)), labels.astype(str))


def _unit_range(pixels: NDArray[Any]) -> NDArray[np.float32]:
    full = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" and pixels.max() > 1 else 1
    values = np.nan_to_num(pixels[::-1].astype(np.float32)) / np.float32(full)
    return (
        values
        if values.ndim == 2
        else values[..., 0]
        if values.shape[2] == 1
        else np.moveaxis(values, 2, 0)
    )
