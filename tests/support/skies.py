"""Images of one piece of sky on many grids, and where shapes lie on them by astropy alone."""

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS

from aflakpy.formats.fits import open_fits

PLACE = SkyCoord(150, 60, unit="deg")
SIZE = (70, 80)


def cards(across=1.0, up=1.0, turn=0.0, *, frame="icrs", kinds=("RA---TAN", "DEC--TAN"), **more):
    """Return a WCS about `PLACE`, with pixels of so many arcseconds."""
    cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    matrix = np.array([[cos, -sin], [sin, cos]]) @ np.diag([-across, up]) / 3600
    centre = PLACE.transform_to(frame).spherical
    values = [centre.lon.deg, centre.lat.deg][:: -1 if kinds[0].startswith("DEC") else 1]
    found = {f"CD{i + 1}_{j + 1}": matrix[i, j] for i, j in np.ndindex(2, 2)}
    for n, pixel in (1, 40.3), (2, 36.0):
        found |= {f"CTYPE{n}": kinds[n - 1], f"CRVAL{n}": values[n - 1], f"CRPIX{n}": pixel}
    return found | more


GRIDS = {
    "plain": cards(),
    "coarse and turned": cards(1.7, 1.7, 33),
    "mirrored": cards(-1, 1, 110),
    "oblong": cards(0.8, 1.6, 20),
    "galactic": cards(frame="galactic", kinds=("GLON-TAN", "GLAT-TAN")),
    "B1950": cards(frame="fk4", RADESYS="FK4", EQUINOX=1950.0),
    "declination first": cards(kinds=("DEC--TAN", "RA---TAN")),
    "SIP": cards(
        kinds=("RA---TAN-SIP", "DEC--TAN-SIP"), A_ORDER=2, B_ORDER=2, A_2_0=2e-3, B_1_1=2e-3
    ),
    "TPV": cards(kinds=("RA---TPV", "DEC--TPV"), PV1_1=1.0, PV2_1=1.0, PV1_4=6.0, PV2_5=5.0),
}


def image(path, header, data=None):
    hdu = fits.PrimaryHDU(np.ones(SIZE) if data is None else data)
    hdu.header.update(header)
    hdu.writeto(path, overwrite=True)
    return open_fits(path)


def offsets(header, centre, size=SIZE, fine=5):
    """Return the arcseconds west and north of `centre`, in its frame, of points in each pixel."""
    y, x = (np.indices((size[0] * fine, size[1] * fine)) + 0.5) / fine - 0.5
    places = WCS(header).pixel_to_world(x, y).transform_to(centre.frame, merge_attributes=False)
    distance, angle = (
        centre.separation(places).arcsec,
        centre.position_angle(places).to_value(u.rad),
    )
    return -distance * np.sin(angle), distance * np.cos(angle)


def shares(is_inside, fine=5):
    rows, columns = is_inside.shape
    return is_inside.reshape(rows // fine, fine, columns // fine, fine).mean(axis=(1, 3))
