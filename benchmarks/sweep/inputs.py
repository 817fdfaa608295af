"""Files of the shapes that people have, small and large, made on first use."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from astropy.io import fits
from astropy.table import Table
from PIL import Image

from aflakpy import InputFile
from aflakpy_nodes import io
from benchmarks.harness import SCRATCH, big_cube

SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 150.0, "CRVAL2": 2.0}
SKY |= {"CDELT1": -1 / 3600, "CDELT2": 1 / 3600}
OPTICAL = {"CTYPE3": "AWAV", "CUNIT3": "Angstrom", "CRVAL3": 6200.0, "CDELT3": 1.25, "CRPIX3": 1.0}
OPTICAL |= {"BUNIT": "1e-20 erg/s/cm2/Angstrom"}
LINES = (0, 1.0), (17, 0.3), (126.5, 0.2), (138.5, 0.15)  # as H-alpha, [N II] and [S II] lie
RADIO = {"CTYPE3": "FREQ", "CUNIT3": "Hz", "CRVAL3": 2.304e11, "CDELT3": 1e6, "CRPIX3": 1.0}
RADIO |= {"RESTFRQ": 2.30538e11, "SPECSYS": "LSRK", "BUNIT": "Jy/beam"}
RADIO |= {"BMAJ": 4 / 3600, "BMIN": 3 / 3600, "BPA": 20.0}


@dataclass(frozen=True)
class Input:
    name: str
    suffix: str
    write: Callable
    is_large: bool = True
    is_image: bool = False

    @cached_property
    def path(self):
        path = SCRATCH / f"{self.name.replace(' ', '-')}{self.suffix}"
        if not path.exists():
            SCRATCH.mkdir(exist_ok=True)
            self.write(partial_path := path.with_name(f"partial{self.suffix}"))
            partial_path.replace(path)
        return path

    @property
    def file(self):
        return InputFile(str(self.path))

    @property
    def nbytes(self):
        """Of the values and the variance, as floats."""
        array = self.array
        return np.prod(array.shape) * (array.dtype.itemsize + 8 * array.has_variance)

    @property
    def array(self):
        return io.read_array(self.file)

    def mapped(self, index=()):
        """Return values and variance as a user of astropy gets them, mask applied."""
        with fits.open(self.path) as hdus:
            parts = {hdu.name: hdu for hdu in hdus}
            values = next(hdu for hdu in hdus if hdu.shape).data[index]
            if "IVAR" in parts:
                weights = parts["IVAR"].data[index]
                bad = (parts["MASK"].data[index] & 1024 != 0) | (weights == 0)
                return np.where(bad, np.nan, values), 1 / np.where(bad, np.nan, weights)
            return values, parts["STAT"].data[index] if "STAT" in parts else None


def _source(shape, with_borders):
    """Noise, a continuum and a line, on a disc that fades outwards."""
    values = np.random.default_rng(0).standard_normal(shape, np.float32)
    y, x = (np.linspace(-1, 1, n, dtype=np.float32) for n in shape[-2:])
    disc = 20 * np.exp(-4 * np.hypot(y[:, None], x))
    channels = np.arange(shape[0]) - shape[0] // 2 if len(shape) == 3 else [0]
    for plane, channel in zip(values.reshape(-1, *disc.shape), channels, strict=True):
        plane += disc * np.float32(
            0.2 + sum(h * np.exp(-((channel - at) ** 2) / 9) for at, h in LINES)
        )
    if with_borders:
        values[..., :3, :] = values[..., -4:] = np.nan
    return values


def _header(shape, cards):
    return fits.Header(SKY | {"CRPIX1": shape[-1] / 2, "CRPIX2": shape[-2] / 2} | cards)


def _with_variance(shape, cards, path):
    values = _source(shape, with_borders=True)
    data = fits.ImageHDU(values, _header(shape, cards), "DATA")
    primary = fits.PrimaryHDU(header=fits.Header({"INSTRUME": "MUSE"}))
    fits.HDUList([primary, data, fits.ImageHDU(values * 0 + 1, name="STAT")]).writeto(path)


def _plain(shape, cards, path):
    fits.writeto(path, _source(shape, with_borders=False), _header(shape, cards))


def _integers(shape, path):
    fits.writeto(path, (_source(shape, False) * 10 + 1000).astype("u2"), _header(shape, {}))


def _compressed(shape, path):
    data = fits.CompImageHDU(_source(shape, False), _header(shape, OPTICAL), "DATA")
    fits.HDUList([fits.PrimaryHDU(), data]).writeto(path)


def _rows(count, path):
    columns = np.random.default_rng(0).normal(size=(count, 6))
    if path.suffix == ".csv":
        np.savetxt(path, columns, "%.7g", ",", header="a,b,c,d,e,f", comments="")
    else:
        Table(columns, names=list("abcdef")).write(path)


def _picture(side, path):
    Image.fromarray((_source((side, side), False) * 8 + 40).clip(0, 255).astype("u1")).save(path)


def _stokes(side, path):
    cards = {"CTYPE3": "STOKES", "CRVAL3": 1.0, "CDELT3": 1.0, "CRPIX3": 1.0}
    _with_variance((3, side, side), FLUX | cards, path)


def _pictures(count, path):
    with zipfile.ZipFile(path, "w") as archive:
        for number, pixels in enumerate(_source((count, 64, 64), False) * 8 + 40):
            with archive.open(f"class {number % 10}/{number}.png", "w") as member:
                Image.fromarray(pixels.clip(0, 255).astype("u1")).save(member, "PNG")


def _regions(count, path):
    places = np.random.default_rng(0).uniform(0, 1, (count, 2)) + np.array([150, 2])
    path.write_text("icrs\n" + "".join(f'circle({x:.6f},{y:.6f},3")\n' for x, y in places))


def _both(name, suffix, write, small, large, **options):
    return (
        Input(f"a small {name}", suffix, partial(write, *small), is_large=False, **options),
        Input(f"a large {name}", suffix, partial(write, *large), **options),
    )


def _manga(size, path):
    path.symlink_to(big_cube(size))


FLUX = {"BUNIT": "Jy/pixel"}
IMAGES = _both(
    "image", ".fits", _with_variance, [(512, 512), FLUX], [(8192, 8192), FLUX], is_image=True
)
INTEGERS = _both("integer image", ".fits", _integers, [(512, 512)], [(8192, 8192)], is_image=True)
MUSE = _both(
    "MUSE-like cube", ".fits", _with_variance, [(900, 40, 40), OPTICAL], [(900, 320, 320), OPTICAL]
)
ALMA = _both("ALMA-like cube", ".fits", _plain, [(200, 64, 64), RADIO], [(200, 1024, 1024), RADIO])
MANGA = _both("MaNGA-like cube", ".fits", _manga, [16], [74])
COMPRESSED = _both("compressed cube", ".fits.fz", _compressed, [(200, 40, 40)], [(300, 320, 320)])
CSV = _both("CSV", ".csv", _rows, [1000], [1_000_000])
TABLES = _both("FITS table", ".fits", _rows, [1000], [1_000_000])
PICTURES = _both("PNG", ".png", _picture, [256], [4096])
NUMPY = _both(
    "NumPy file",
    ".npy",
    lambda s, path: np.save(path, _source(s, False)),
    [(512, 512)],
    [(8192, 8192)],
)
STOKES = _both("Stokes cube", ".fits", _stokes, [256], [4096], is_image=True)
PICTURE_SETS = _both("set of pictures", ".zip", _pictures, [20], [5000])
REGIONS = _both("region file", ".reg", _regions, [10], [5000])
CUBES = (*MUSE, *ALMA, *MANGA)
