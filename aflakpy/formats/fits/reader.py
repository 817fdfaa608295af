"""Opens a FITS file as an `Array`, reading its headers and none of its pixels."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

from astropy.io import fits

from aflakpy.data.array import Array, Card
from aflakpy.data.axes import Axis, LinearAxis
from aflakpy.data.units import parse_standard_unit, parse_unit
from aflakpy.formats.fits.beams import beam_of, with_channel_beams
from aflakpy.formats.fits.coordinates import Coordinates
from aflakpy.formats.fits.correlation import found_noise, stored_noise
from aflakpy.formats.fits.hdus import Hdu, list_hdus
from aflakpy.formats.fits.names import Uncertainty, meaning_of
from aflakpy.formats.fits.pixels import FitsSource
from aflakpy.formats.fits.quality import Wishes
from aflakpy.formats.fits.resolution import with_resolution
from aflakpy.formats.fits.roles import Choice, Contents, Layer, Quality
from aflakpy.formats.fits.spectra import SpectrumTable, no_such_spectrum
from aflakpy.formats.fits.storage import Storage, open_storage
from aflakpy.formats.fits.tables import column_names
from aflakpy.formats.ordering import in_standard_order
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError, FileChangedError, TooLargeError
from aflakpy.types.inputs import held_at

_NEARLY_ALL = 0.8
_STRUCTURE = re.compile(
    r"SIMPLE|XTENSION|EXTEND|BITPIX|NAXIS\d*|[PG]COUNT|CHECKSUM|DATASUM|TFIELDS|THEAP"
    r"|T(TYPE|FORM|UNIT|DIM|NULL|SCAL|ZERO|DISP|BCOL|UCD|UTYP|COMM)\d+|"
)


def open_fits(
    path: str | Path,
    *,
    hdu: str = "",
    spectrum: int | None = None,
    use_mask: bool = True,
    use_uncertainty: bool = True,
    uncertainty: Uncertainty | None = None,
    unit: str = "",
    spectral_unit: str = "",
    keep_channel: bool = False,
) -> Array:
    """Return the science data of a file, with its masks applied and its uncertainty attached.

    Every option overrides what would otherwise be found from the headers. `spectrum` picks one of
    several, from 0. With `keep_channel`, a spectral axis of length one is not dropped.
    """
    if isinstance(held := held_at(path), Array):
        if spectral_unit:
            warn(f'"spectral_unit" is not used: {path} has no header.')
        held = held if use_uncertainty else held.without_variance()
        held = replace(held, unit=parse_unit(unit)) if unit else held
        return held if spectrum is None else _one_spectrum(held, spectrum)
    storage, contents = _opened(Path(path))
    hdus, wishes = contents.hdus, Wishes(use_mask, use_uncertainty, uncertainty)
    try:
        choice = _chosen(contents, hdu)
        science = choice.hdu
        if science.is_table:
            table = SpectrumTable(science, hdus)
            array = table.read(storage, choice.part, wishes, spectrum, spectral_unit)
            array = replace(array, header=_cards(hdus[0], science))
        else:
            array = _image(
                storage, contents, contents.layer(choice), wishes, spectrum, spectral_unit
            )
        unit = unit or contents.convention.true_unit
        array = replace(array, unit=parse_unit(unit)) if unit else array
        array = with_resolution(with_channel_beams(array, storage, hdus), storage, hdus)
        stored = None if choice.part else stored_noise(storage, hdus, science)
        array = replace(array, noise=stored) if stored else array
        if spectrum is not None and not science.is_table:
            array = _one_spectrum(array, spectrum)
    except (FileChangedError, TooLargeError):
        raise
    except AflakError as error:
        raise AflakError(f"Cannot read {path}: {str(error).rstrip('.')}.") from error
    array = in_standard_order(array, keep_channel)
    noise = array.noise if stored else found_noise(array, storage, hdus)
    pixels = f"{storage.identity} {science.index}"
    if choice.part or spectrum is not None:
        pixels += f" {choice.part} {spectrum}"
    name = hashlib.sha256(pixels.encode()).hexdigest()[:16]
    return replace(array, noise=noise.named(name, array.shape))


def list_fits(path: str | Path, *, tables: bool = False) -> dict[str, str]:
    """Return what "hdu" may be set to for a file, with a few words on each.

    These are its images and spectra, or with `tables`, its tables.
    """
    contents = _opened(Path(path))[1]
    listed = {}
    for hdu in contents.hdus:
        name = contents.spelling(hdu)
        if hdu.is_table and tables:
            listed[name] = f"rows: {hdu.text('NAXIS2')}, columns: {len(column_names(hdu))}"
        elif hdu.is_table and (fluxes := SpectrumTable(hdu, contents.hdus).fluxes):
            listed[name] = f"table, {fluxes[0]}"
            listed |= {f"{name}[{flux}]": "column" for flux in fluxes[1:]}
        elif hdu.shape and not tables:
            listed[name] = contents.describe(hdu)
            planes = contents.planes(hdu)
            listed |= {f"{name}[{n}]": each.name.lower() for n, each in enumerate(planes, 1)}
    return listed


def _opened(path: Path) -> tuple[Storage, Contents]:
    try:
        storage = open_storage(path)
    except OSError as error:
        raise AflakError(f"Cannot read {path}: {error.strerror}.") from error
    return storage, Contents(list_hdus(storage))


def _chosen(contents: Contents, wanted: str) -> Choice:
    """Return what is asked for, or else the likeliest science, and say if there is more."""
    hdus, image = contents.hdus, contents.main
    tables = [hdu for hdu in hdus if hdu.is_table]
    spectra = [hdu for hdu in tables if SpectrumTable(hdu, hdus).fluxes]
    if wanted.strip():
        names_a_column = wanted.rstrip().endswith("]")
        readable = {*contents.images, *(tables if names_a_column else spectra)}
        return contents.chosen(wanted, [hdu for hdu in hdus if hdu in readable], "image HDU")
    if spectra and (image is None or contents.is_preview(image)):
        table = next((hdu for hdu in spectra if not contents.is_aside(hdu)), spectra[0])
        contents.mention_others(table, spectra)
        return Choice(table)
    if image is None:
        advice = '. Open its table with "Read table"' if tables else ""
        raise AflakError(f"it holds no image, spectrum or cube{advice}")
    contents.mention_others(image, spectra)
    planes = contents.planes(image)
    data = (n for n, plane in enumerate(planes, 1) if meaning_of(plane.name).role == "data")
    return Choice(image, str(next(data, "")))


def _image(
    storage: Storage,
    contents: Contents,
    layer: Layer,
    wishes: Wishes,
    row: int | None,
    spectral_unit: str,
) -> Array:
    hdus, hdu = contents.hdus, layer.hdu
    coordinates = Coordinates(storage, hdus, hdu, spectral_unit, row)
    # Our own files follow the standard, so their spelling needs no guess.
    parse = parse_standard_unit if contents.is_ours else parse_unit
    placing = coordinates.cards()
    replaced = {key for key, _, _ in placing}
    header = (*placing, *(card for card in _cards(hdus[0], hdu) if card[0] not in replaced))
    axes = _with_plane_names(coordinates.axes(), hdu, contents.convention.plane_card or "PLANE")
    unit, beam = parse(contents.unit_text(hdu)), beam_of(hdu, hdus[0])
    if not layer.at or contents.planes(hdu):
        source = _source(storage, layer, contents.quality(layer, wishes))
        return Array(source, axes[len(layer.at) :], unit, beam, header)
    whole = replace(layer, at=())
    source = FitsSource(storage, whole, contents.quality(whole, wishes))
    return Array(source, axes, unit, beam, header)[layer.at]


def _source(storage: Storage, layer: Layer, quality: Quality) -> FitsSource:
    """A MASK may as well mark the good pixels, or be a map of coverage."""
    source = FitsSource(storage, layer, quality)
    if (share := source.doubtful_share()) == 1:
        warn("The mask is not used, since it would blank all the data. It may mark the good.")
        return FitsSource(storage, layer, quality._replace(masks=()))
    if share > _NEARLY_ALL:
        warn('The mask blanks nearly all the data. If it marks the good, turn off "use_mask".')
    return source


def _one_spectrum(array: Array, row: int) -> Array:
    if array.ndim == 1 and row == 0:
        return array
    if array.ndim > 2 and array.spectral is not array.axes[-1]:
        raise AflakError('"spectrum" picks one of several rows of spectra, and this is a cube')
    along = 1 if array.spectral is array.axes[0] else array.ndim - 2
    count = array.shape[along] if array.ndim > 1 else 1
    if not 0 <= row < count:
        raise AflakError(no_such_spectrum(row, count))
    return array[(*(slice(None),) * along, row)]


def _with_plane_names(axes: tuple[Axis, ...], hdu: Hdu, card: str) -> tuple[Axis, ...]:
    """Read the names of the first axis's planes, and the wavelengths of those that are lines."""

    def label(n: int) -> str:
        return hdu.text(f"{card}{n}") or hdu.text(f"{card}{n:02}")

    if not (label(1) and isinstance(axis := axes[0], LinearAxis)):
        return axes
    numbers = range(1, min(hdu.shape[0], 999) + 1)
    labels = tuple(map(label, numbers))
    waves = tuple(hdu.number(f"RESTW{n}", 0) for n in numbers)
    if len(labels) < hdu.shape[0] or not all(labels):
        return axes
    return replace(axis, labels=labels, wavelengths=waves if all(waves) else ()), *axes[1:]


def _cards(primary: Hdu, science: Hdu) -> tuple[Card, ...]:
    """Return the science HDU's cards, then those of the primary that it does not repeat."""
    cards: list[Card] = []
    for hdu in dict.fromkeys((science, primary)):
        stated = {key for key, _, _ in cards} - {"COMMENT", "HISTORY"}
        for card in hdu.header.cards:
            if card.keyword in stated or _STRUCTURE.fullmatch(card.keyword):
                continue
            try:
                value = card.value if isinstance(card.value, str | int | float) else ""
                cards.append((card.keyword, value, card.comment))
            except fits.VerifyError:
                cards.append((card.keyword, "", "unreadable"))
    return tuple(cards)
