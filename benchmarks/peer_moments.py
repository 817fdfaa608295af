"""Moment maps with spectral-cube and dask: CUBE FOLDER."""

import sys
import warnings

from astropy.io import fits
from spectral_cube import SpectralCube

warnings.simplefilter("ignore")
cube = SpectralCube.read(sys.argv[1], hdu="FLUX", use_dask=True)
with fits.open(sys.argv[1]) as hdus, cube.use_dask_scheduler("threads"):
    if "MASK" in hdus:
        cube = cube.with_mask((hdus["MASK"].data & 1024 == 0) & (hdus["IVAR"].data > 0))
    for order in range(3):
        cube.moment(order=order).write(f"{sys.argv[2]}/peer{order}.fits", overwrite=True)
