"""What a batch of `equivalent_width` does, as a plain loop over the same functions: IN OUT."""

import hashlib
import sys
from pathlib import Path

from aflakpy import Band, InputFile
from aflakpy.formats.fits import write_fits
from aflakpy_nodes import astro, io

for path in sorted(Path(sys.argv[1]).glob("*.fits")):
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    cube = io.read_fits(InputFile(str(path)), as_cube=True)
    blue, line, red = (astro.band_mean(cube, Band.parse(band)) for band in sys.argv[3:])
    continuum = astro.interpolate_continuum(
        blue=blue.image,
        blue_centre=blue.centre,
        red=red.image,
        red_centre=red.centre,
        centre=line.centre,
    )
    results = {
        "equivalent_width": astro.equivalent_width(line.image, continuum, width=line.width),
        "continuum": continuum,
        "spectrum": astro.region_spectrum(cube, statistic="mean"),
    }
    (folder := Path(sys.argv[2], path.stem)).mkdir(parents=True)
    for name, result in results.items():
        with (folder / f"{name}.fits").open("wb") as stream:
            write_fits(result, stream, digest)
