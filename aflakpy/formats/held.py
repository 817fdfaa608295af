"""Writes astropy's and spectral-cube's objects as FITS, so that one reader decides what they mean.

They are recognised by what they have, since importing their libraries would be slow.
"""

import re
from typing import Any, BinaryIO

import astropy.units as u
import numpy as np
from astropy.io import fits

from aflakpy.data.given import in_unit
from aflakpy.data.sources import float_type
from aflakpy.data.units import is_logarithmic, parse_unit, unambiguous_text, unit_to_text
from aflakpy.formats.fits.pixels import STORED
from aflakpy.runtime.errors import AflakError, describe
from aflakpy.runtime.library_warnings import quietly

# These speak of the file that the data were read from, and no longer of the data.
_OF_THE_FILE = re.compile(
    r"SIMPLE|XTENSION|EXTEND|BITPIX|NAXIS\d*|[PG]COUNT|BSCALE|BZERO|BLANK|CHECKSUM|DATASUM"
    r"|EXTNAME|EXTVER|HDUCLAS\w|(ERR|QUAL|SCI)DATA|CREATOR"
)
_OF_THE_WCS = re.compile(
    r"WCSAXES|(CTYPE|CUNIT|CRVAL|CRPIX|CDELT|CROTA)\d+|(CD|PC|PV|PS)\d+_\d+|PC\d{6}|L(ON|AT)POLE"
    r"|[AB]P?_(ORDER|\d+_\d+)"
)
_SCALING = ("BSCALE", "BZERO", "BLANK")
_UNCERTAINTIES = {  # by astropy's `uncertainty_type`: the name, the class, the power of the unit
    "std": ("UNCERT", "StdDevUncertainty", 1),
    "var": ("VARIANCE", "VarianceUncertainty", 2),
    "ivar": ("IVAR", "InverseVariance", -2),
}


def write_as_fits(value: Any, stream: BinaryIO) -> None:
    """Write an HDU, an HDUList, an NDData or a SpectralCube, and leave it as it was."""
    try:
        with quietly():
            fits.HDUList(_hdus_of(value)).writeto(stream, output_verify="ignore")
    except (AflakError, MemoryError):
        raise
    except Exception as error:  # astropy raises nearly anything
        reason = "its file has been closed" if "closed file" in str(error) else describe(error)
        raise AflakError(f"cannot read this {type(value).__name__}: {reason}") from error


def _hdus_of(value: Any) -> list[Any]:
    if hasattr(type(value), "fileinfo"):
        hdus = list(map(_lossless, value if isinstance(value, fits.HDUList) else [value]))
        return hdus if hdus and isinstance(hdus[0], fits.PrimaryHDU) else [fits.PrimaryHDU(), *hdus]
    if hasattr(type(value), "uncertainty"):
        return _of_nddata(value)
    if hasattr(type(value), "to_original_position"):
        from astropy.nddata import NDData

        return _of_nddata(NDData(value.data, wcs=value.wcs))
    if hasattr(type(value), "with_fill_value"):
        return _of_spectral_cube(value)
    raise AflakError(f"expected an array, not {type(value).__name__}")


def _lossless(hdu: Any) -> Any:
    """Return a new image HDU. astropy would scale or compress the pixels of the old one again."""
    if not hdu.is_image or isinstance(hdu, fits.GroupsHDU):
        return hdu
    header, is_compressed = hdu.header.copy(), isinstance(hdu, fits.CompImageHDU)
    scaling = {key: header[key] for key in _SCALING if key in header}
    if scaling and hdu.size and "data" not in vars(hdu) and not is_compressed and hdu.fileinfo():
        where = hdu.fileinfo()  # not read yet, so its numbers can be had as they are stored
        where["file"].seek(where["datLoc"])
        data = np.frombuffer(where["file"].read(hdu.size), STORED[header["BITPIX"]])
        data = data.reshape(hdu.shape)
    else:
        data = in_unit(hdu.data, getattr(hdu.data, "unit", None))
        if hasattr(hdu.data, "unit"):
            header["BUNIT"] = unambiguous_text(hdu.data.unit)
        is_raw = data is not None and data.dtype.newbyteorder(">") == STORED[header["BITPIX"]]
        scaling = {k: v for k, v in scaling.items() if is_raw and k in hdu.header}
    for key in _SCALING:
        header.remove(key, ignore_missing=True)
    new = (fits.PrimaryHDU if isinstance(hdu, fits.PrimaryHDU) else fits.ImageHDU)(data, header)
    new.header.update(scaling | {key: header[key] for key in ("EXTNAME",) if key in header})
    return new


def _of_spectral_cube(cube: Any) -> list[Any]:
    """A cube, or a map or a spectrum that was made from one."""
    if cube.ndim == 3:
        cube = cube.with_fill_value(np.nan)
    hdus = list(cube.hdulist) if hasattr(type(cube), "hdulist") else [cube.hdu]
    is_masked = cube.ndim < 3 and cube.mask is not None
    hdus[0].data = np.asarray(  # dask's pixels are not yet computed
        cube._get_filled_data(fill=np.nan) if is_masked else hdus[0].data
    )
    is_unparsed = getattr(cube, "_unit", cube.unit) is None  # it then passes for dimensionless
    hdus[0].header["BUNIT"] = (
        cube.meta.get("BUNIT", "") if is_unparsed else unambiguous_text(cube.unit)
    )
    for key in ("ERRDATA", "QUALDATA"):
        hdus[0].header.remove(key, ignore_missing=True)
    return hdus


def _of_nddata(given: Any) -> list[Any]:
    data = np.asarray(given.data)
    if given.mask is not None and np.any(given.mask):
        # Blanks, since an instrument's header would have its own meaning for the bits of a mask.
        data = np.where(given.mask, np.nan, data.astype(float_type(data.dtype), copy=False))
    header = _header_of(given.meta, has_wcs=given.wcs is not None)
    coordinates, tables = _wcs_parts(given.wcs, data.shape, given.meta)
    header.update(coordinates)
    if given.unit is not None:
        header["BUNIT"] = unambiguous_text(given.unit)
    hdus = [fits.PrimaryHDU(_storable(data), header)]
    if (errors := given.uncertainty) is not None:
        if errors.uncertainty_type not in _UNCERTAINTIES:
            raise AflakError(
                "its uncertainty is of no known kind. Give it as a StdDevUncertainty, a "
                "VarianceUncertainty or an InverseVariance"
            )
        name, kind, power = _UNCERTAINTIES[errors.uncertainty_type]
        stated = errors.array
        if errors.unit is not None and given.unit is not None and not is_logarithmic(given.unit):
            stated = in_unit(errors.quantity, given.unit**power)
        hdus.append(fits.ImageHDU(_storable(np.broadcast_to(stated, data.shape)), name=name))
        hdus[-1].header["UTYPE"] = kind
    return hdus + tables


def _storable(values: Any) -> Any:
    return np.atleast_1d(values.astype(float_type(values.dtype), copy=False))


def _header_of(meta: Any, *, has_wcs: bool) -> Any:
    header = fits.Header()
    for key, value in meta.items():
        name = str(key).upper()
        if not _OF_THE_FILE.fullmatch(name) and not (has_wcs and _OF_THE_WCS.fullmatch(name)):
            try:
                header.append((name, value), end=True)
            except ValueError:  # FITS has no form for it
                continue
    return header


def _wcs_parts(wcs: Any, shape: tuple[int, ...], meta: Any) -> tuple[Any, list[Any]]:
    """Return a WCS's cards, and the HDUs that hold its tables."""
    if wcs is None:
        return {}, []
    from astropy.wcs import WCSHDO_P17, WCSHDO_all

    wcs = _fits_wcs(wcs)
    primary, *tables = wcs.to_fits(relax=WCSHDO_all | WCSHDO_P17)
    header = primary.header.copy(strip=True)
    for n in range(1, wcs.naxis + 1):
        if header.get(f"CTYPE{n}", "").endswith("-TAB"):
            tables.append(_tabulated(wcs, header, n, shape[-n]))
        elif n == wcs.wcs.spec + 1 and f"CDELT{n}" in header:
            _restore_unit(header, n, str(meta.get(f"CUNIT{n}", "")))
    return header, tables


def _restore_unit(header: Any, n: int, stated: str) -> None:
    """wcslib turns a spectral axis into SI, and nobody wants a line's flux per Angstrom times m."""
    unit = parse_unit(header.get(f"CUNIT{n}", ""))
    wanted = parse_unit(stated)
    if not (stated and wanted.is_equivalent(unit)):
        value = header[f"CRVAL{n}"]
        if unit != u.m or value >= 1e-3:
            return
        wanted = u.AA if value < 1e-6 else u.um
    for key in (f"CRVAL{n}", f"CDELT{n}"):
        header[key] = float(f"{header[key] * unit.to(wanted):.15g}")
    header[f"CUNIT{n}"] = unit_to_text(wanted)


def _fits_wcs(wcs: Any) -> Any:
    """A slice of an NDData wraps the WCS of the whole."""
    inner = getattr(wcs, "low_level_wcs", wcs)
    if hasattr(inner, "to_fits") and hasattr(inner, "wcs"):
        return inner
    if not hasattr(inner, "_slices_array") or not hasattr(inner._wcs, "wcs"):
        raise AflakError(
            f"its coordinates are a {type(inner).__name__}, and only a FITS WCS is read"
        )
    parts = inner._slices_array
    whole = inner._wcs.slice([p if isinstance(p, slice) else slice(p, p + 1) for p in parts])
    kept = [n for n, part in enumerate(reversed(parts), 1) if isinstance(part, slice)]
    return whole if len(kept) == len(parts) else whole.sub(kept)


def _tabulated(wcs: Any, header: Any, n: int, length: int) -> Any:
    """astropy does not write the table of a -TAB axis, so list the axis's values afresh."""
    pixels = np.zeros((length, wcs.naxis))
    pixels[:, n - 1] = np.arange(length)
    values = wcs.wcs_pix2world(pixels, 0)[:, n - 1].reshape(1, length, 1)
    for key in (f"PS{n}_2", f"PV{n}_1", f"PV{n}_2", f"PV{n}_3", f"PC{n}_{n}"):
        header.remove(key, ignore_missing=True)
    header.update({f"{key}{n}": 1.0 for key in ("CRPIX", "CRVAL", "CDELT")})
    header.update({f"PS{n}_0": f"WCS-TAB{n}", f"PS{n}_1": "COORDS"})
    unit = header.get(f"CUNIT{n}")
    column = fits.Column("COORDS", f"{length}D", unit, dim=f"(1,{length})", array=values)
    return fits.BinTableHDU.from_columns([column], name=f"WCS-TAB{n}")
