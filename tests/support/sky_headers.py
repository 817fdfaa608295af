"""Random headers that put an image on the sky, in the spellings that real files use."""

import warnings

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS, DistortionLookupTable

from tests.support.iraf import attribute_cards

SHAPE = 48, 64
MATRICES = ["CDELT", "CROTA", "CD", "PC", "PC01_01", "PC001001", "CD001001", "CD and CROTA"]
PROJECTIONS = ["TAN", "SIN", "ARC", "ZEA", "STG", "CAR", "SFL", "GLS", "NCP", "AIT", "MOL", "ZPN"]
DISTORTIONS = ["SIP", "TPV", "TAN with PV", "TNX", "ZPX", "TPD", "TPD in pixels", "DSS", "lookup"]


def wcs_in(path, **options):
    with fits.open(path) as hdus, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return WCS(hdus[0].header, hdus, **options)


def image_on_the_sky(rng, matrix, projection, swapped=False, galactic=False, unit="deg"):
    names = ["GLON", "GLAT"] if galactic else ["RA--", "DEC-"]
    centre = [rng.uniform(0, 360), rng.choice([-1, 1]) * rng.uniform(10, 75)]
    steps = rng.uniform(2, 9, 2) * rng.choice([-1, 1], 2) / 3600
    scale, angle = {"deg": 1, "arcsec": 3600}[unit], rng.uniform(-180, 180)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    turn = np.array([[cos, -sin], [sin, cos]]) + rng.normal(0, 0.02, (2, 2))
    header = fits.Header()
    for n, k in enumerate((1, 0) if swapped else (0, 1), 1):
        header[f"CTYPE{n}"], header[f"CUNIT{n}"] = f"{names[k]}-{projection}", unit
        header[f"CRVAL{n}"], header[f"CRPIX{n}"] = centre[k] * scale, rng.uniform(-40, 100)
        if not matrix.startswith(("CD0", "CD ")) and matrix != "CD":
            header[f"CDELT{n}"] = steps[n - 1] * scale
        if "CROTA" in matrix:
            header[f"CROTA{n}"] = angle
        if projection == "ZPN" and k:
            header.update({f"PV{n}_1": 1.0, f"PV{n}_3": 42.0})
        if projection == "SIN" and k:
            header.update({f"PV{n}_1": rng.normal(0, 0.1), f"PV{n}_2": rng.normal(0, 0.1)})
    spelling = {"PC01_01": "PC0{}_0{}", "PC001001": "PC00{}00{}", "CD001001": "CD00{}00{}"}
    for i, j in np.ndindex(2, 2) if matrix not in ("CDELT", "CROTA") else ():
        key = spelling.get(matrix, matrix[:2] + "{}_{}").format(i + 1, j + 1)
        header[key] = turn[i, j] * (steps[i] * scale if key.startswith("CD") else 1)
    if not galactic:
        header.update(rng.choice([{}, {"EQUINOX": 1950.0}, {"EPOCH": 2000.0}, {"RADESYS": "ICRS"}]))
    return fits.HDUList([fits.PrimaryHDU(np.ones(SHAPE, "f4"), header)])


def distorted_image(rng, kind):
    """Each distortion moves the corners by an arcsecond or more."""
    hdus = image_on_the_sky(rng, "PC" if kind == "TPD in pixels" else "CD", "TAN")
    header = hdus[0].header

    def projection(code):
        header.update(CTYPE1=f"RA---{code}", CTYPE2=f"DEC--{code}")

    if kind in ("SIP", "lookup"):
        projection("TAN-SIP")
        header.update(A_ORDER=3, B_ORDER=3)
        for name in "A_2_0", "A_1_1", "A_0_2", "B_2_0", "B_1_1", "B_0_2", "A_2_1", "B_0_3":
            header[name] = rng.normal(0, 0.01 ** (int(name[2]) + int(name[4])))
    if kind in ("TPV", "TAN with PV"):
        projection(kind[:3])
        for n in 1, 2:
            header.update({f"PV{n}_{m}": rng.normal(m == 1, 0.02) for m in (1, 2, 4, 5, 6, 7, 11)})
    if kind in ("TNX", "ZPX"):
        projection(kind)
        header["WAT0_001"] = "system=image"
        for n, text in enumerate(iraf_surfaces(rng, kind), 1):
            while any(text[k] == " " for k in range(67, len(text), 68)):  # which wcslib misreads
                text = text.replace("axtype", " axtype", 1).replace(' = "', ' = " ', 1)
            header.update(attribute_cards(n, text))
    if kind.startswith("TPD"):
        size = 1000 if kind == "TPD in pixels" else 1
        for n in 1, 2:
            header[f"CQDIS{n}"] = "TPD"
            terms = {"NAXES": 2, "AXIS.1": n, "AXIS.2": 3 - n, "TPD.FWD.0": 0.001 * size}
            terms |= {f"TPD.FWD.{m}": rng.normal(0, 0.1) / size for m in (4, 5, 6)}
            header.extend((f"DQ{n}", f"{name}: {value:.9E}") for name, value in terms.items())
    if kind == "DSS":
        header.update(plate(rng))
    if kind == "lookup":
        wcs = WCS(header)
        for name in "cpdis1", "cpdis2", "det2im1":
            offsets = rng.normal(0, 0.3, (7, 9)).astype("f4")
            setattr(wcs, name, DistortionLookupTable(offsets, (1, 2), (3, 4), (8, 9)))
        hdus = wcs.to_fits(relax=True)
        hdus[0].data = np.ones(SHAPE, "f4")
    return hdus


def iraf_surfaces(rng, kind):
    radial = "projp0=0. projp1=1. projp2=0. projp3=337.74 " if kind == "ZPX" else ""
    form, mixing = rng.integers(1, 4), rng.integers(3)
    for axis, name in ("ra", "lngcor"), ("dec", "latcor"):
        terms = " ".join(f"{c:.8f}" for c in rng.normal(0, 0.002, (5, 9, 6)[mixing]))
        surface = f"{form}. 3. 3. {mixing}. -0.3 0.4 -0.2 0.3 {terms} "
        yield f'wtype={kind.lower()} axtype={axis} {radial}{name} = "{surface}"'


def plate(rng):
    cards = {"PLTRAH": 14, "PLTRAM": 37, "PLTRAS": 46.9, "PLTDECSN": "-", "PLTDECD": 60}
    cards |= {"PLTDECM": 12, "PLTDECS": 59.3, "EQUINOX": 2000.0, "RADESYS": "FK5"}
    cards |= {f"CNPIX{n}": int(rng.integers(500, 13_000)) for n in (1, 2)}
    cards |= {"XPIXELSZ": 25.28, "YPIXELSZ": 25.28}
    cards |= {f"PPO{n}": 177_000.0 * (n % 3 == 0) for n in range(1, 7)}
    sizes = [0.01, 0.2, 1, 1e-5, 1e-5, 1e-5, 0, 2e-6, 1e-7, 2e-6, 1e-7, 0, 1e-12]
    for axis in "XY":
        terms = rng.normal(0, sizes) + 67.2 * np.eye(13)[0]
        cards |= {f"AMD{axis}{n}": value for n, value in enumerate([*terms, *[0.0] * 7], 1)}
    return cards
