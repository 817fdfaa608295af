"""A point source at one place on the sky, on grids that are turned, mirrored and oblong."""

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS

MIDDLE = SkyCoord(150.0, 40.0, unit="deg")
SOURCE = SkyCoord(150.0021, 40.0013, unit="deg")
# The pixels' width and height in arcsec, their angle in degrees, and the frame.
GRIDS = {
    "plain": (-0.5, 0.5, 0, "icrs"),
    "turned": (-0.5, 0.5, 33, "icrs"),
    "mirrored": (0.5, 0.5, -110, "icrs"),
    "oblong": (-1.36, 0.29, 0, "icrs"),
    "oblong and turned": (-1.36, 0.29, 70, "icrs"),
    "galactic": (-0.5, 0.6, 10, "galactic"),
}


def point_source(path, grid):
    """Write the map. Return astropy's WCS of it, and where that has the source."""
    width, height, angle, frame = GRIDS[grid]
    shape, (cos, sin) = (
        (round(30 / height), round(30 / abs(width))),
        (f(np.radians(angle)) for f in (np.cos, np.sin)),
    )
    wcs, middle = WCS(naxis=2), MIDDLE.transform_to(frame).spherical
    wcs.wcs.ctype = ["RA---TAN", "DEC--TAN"] if frame == "icrs" else ["GLON-TAN", "GLAT-TAN"]
    wcs.wcs.crval, wcs.wcs.crpix = (middle.lon.deg, middle.lat.deg), (np.array(shape[::-1]) + 1) / 2
    wcs.wcs.cd = np.array([[cos, -sin], [sin, cos]]) * (width, height) / 3600
    x, y = wcs.world_to_pixel(SOURCE)
    image = np.zeros(shape, np.float32)
    image[round(float(y)), round(float(x))] = 1
    fits.writeto(path, image, wcs.to_header())
    return wcs, np.array([x, y])


def east_and_north(wcs, pixel):
    """Return the arcsec from the middle of the map, along the axes of its own frame."""
    place = wcs.pixel_to_world(*pixel)
    return np.array(
        [each.arcsec for each in MIDDLE.transform_to(place.frame).spherical_offsets_to(place)]
    )
