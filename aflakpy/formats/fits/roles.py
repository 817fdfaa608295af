"""Works out which HDU holds the science, and which its uncertainty and its masks."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from aflakpy.data.astro.instruments import convention_of
from aflakpy.formats.fits.hdus import Hdu, cards_of
from aflakpy.formats.fits.names import (
    Companions,
    companions_of,
    data_among,
    is_aside,
    is_inverse,
    is_science,
    meaning_of,
)
from aflakpy.formats.fits.quality import (
    WEIGHT,
    Errors,
    Flags,
    Wishes,
    bare_unit,
    errors_in,
    flags_in,
)
from aflakpy.runtime.context import warn
from aflakpy.runtime.errors import AflakError

_PLANE_CARDS = {"BANDID": 3, "ROW": 2, "ARRAY": 2}  # IRAF's, AAO's and SDSS's, with their NAXIS
_VELOCITIES = ("V", "VEL", "VELOCITY")
_PREVIEW_PIXELS = 256 * 256
_PART = re.compile(r"(.*?)(?:\[([^\[\]]+)\])?", re.DOTALL)
_MOST_NAMED = 8


@dataclass(frozen=True)
class Layer:
    """An image HDU, or the part of it that has these first indices."""

    hdu: Hdu
    name: str = ""
    at: tuple[int, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.hdu.shape[len(self.at) :]

    def squeezed(self) -> "Layer":
        """Drop outer axes of length one."""
        has_idle = len(self.shape) > 1 and self.shape[0] == 1
        return replace(self, at=(*self.at, 0)).squeezed() if has_idle else self


class Quality(NamedTuple):
    errors: tuple[Layer, Errors] | None = None
    masks: tuple[tuple[Layer, Flags], ...] = ()


class Choice(NamedTuple):
    hdu: Hdu
    part: str = ""  # the number of a plane or the name of a column, which is written in brackets


class Contents:
    """A file's HDUs, by what they hold."""

    def __init__(self, hdus: list[Hdu]) -> None:
        self.convention = convention_of(cards_of(*hdus[:2]))
        self.hdus = hdus = [hdu if hdu.name else self._named(hdu) for hdu in hdus]
        self.images = [hdu for hdu in hdus if hdu.shape]
        self.is_ours = any(hdu.text("CREATOR") == "aflakpy" for hdu in hdus)
        usual = dict(self.convention.names)
        if any(hdu.name in _VELOCITIES for hdu in self.images):
            usual["SIGMA"] = "DISPERSION"  # the width of a line, and nobody's error
        self.names = {hdu: usual.get(hdu.name, hdu.name) for hdu in hdus}
        self._data = data_among(self.names[hdu] for hdu in self.images)
        self._namesakes: dict[str, list[Hdu]] = defaultdict(list)
        for hdu in hdus:
            self._namesakes[hdu.name].append(hdu)

    @cached_property
    def main(self) -> Hdu | None:
        """The image that is likeliest to be the science."""

        def likelihood(hdu: Hdu) -> tuple[bool, bool, bool, int]:
            name = self.names[hdu]
            is_named = is_science(name) or hdu.index == 0 or hdu.text("HDUCLAS2") == "DATA"
            is_preferred = name in self.convention.science
            return is_preferred, self._is_data(hdu), is_named, _real_axes(hdu)

        return max(self.images, key=likelihood, default=None)

    def chosen(self, wanted: str, readable: list[Hdu], what: str) -> Choice:
        """Return the HDU that is asked for as SCI, 3 or SCI,2, or the first there is of a list."""
        written = _PART.fullmatch(wanted.strip().upper())
        assert written
        text, part = written[1].strip(), (written[2] or "").strip()
        listed = [text, *(name.strip() for name in text.split(","))]
        if len(listed) == 3 and listed[2].isdecimal() and not listed[1].isdecimal():
            named = [hdu for hdu in readable if hdu.name == listed[1]]
            if found := [hdu for hdu in named if str(self._versions[hdu]) == listed[2]]:
                return Choice(found[0], part)
            if ", " not in text and listed[2] != "0":  # or it is a list after all
                if named:
                    listed = []
                elif any(str(hdu.index) == listed[2] for hdu in readable):
                    warn(f"The file has no {listed[1]}, so its HDU number {listed[2]} is read.")
        for name in filter(None, listed):
            for hdu in readable:
                if name in (hdu.name, str(hdu.index), self.names[hdu]):
                    return Choice(hdu, part)
        choices = f". Choose from: {', '.join(map(str, readable[:100]))}" if readable else ""
        raise AflakError(f'it has no {what} "{wanted}"{choices}')

    def spelling(self, hdu: Hdu) -> str:
        """Return what to set "hdu" to for it."""
        if not re.fullmatch(r"[^,\[\]]*[^\d,\[\]][^,\[\]]*", hdu.name):
            return str(hdu.index)
        is_alone = len(self._namesakes[hdu.name]) == 1
        return hdu.name if is_alone else f"{hdu.name},{self._versions[hdu]}"

    def planes(self, hdu: Hdu) -> list[Layer]:
        """Return the planes of an image that stacks a spectrum with its errors, or else nothing."""
        names: list[str] = []
        for start, ndim in _PLANE_CARDS.items():
            if len(hdu.shape) == ndim and hdu.shape[0] < 100 and hdu.text(f"{start}1"):
                texts = (hdu.text(f"{start}{n + 1}").upper() for n in range(hdu.shape[0]))
                names = [re.split(r" - |[:,(]", text)[0].strip() for text in texts]
        if not names and len(hdu.shape) == 2 and 3 <= hdu.shape[0] <= 5:
            rows = convention_of(cards_of(hdu, self.hdus[0])).rows
            names = list(rows[: hdu.shape[0]]) if len(rows) >= hdu.shape[0] else []
        if not any(meaning_of(name).role == "error" for name in names):
            return []
        return [Layer(hdu, name, (n,)) for n, name in enumerate(names)]

    def layer(self, choice: Choice) -> Layer:
        hdu, part = choice
        if not part:
            return Layer(hdu, self.names[hdu])
        count = hdu.shape[0] if len(hdu.shape) > 1 else 0
        if not part.isdecimal() or not 0 <= (plane := int(part[:20]) - 1) < count:
            raise AflakError(f"its HDU {hdu} has {count} planes, counted from 1, and no {part}")
        planes = self.planes(hdu)
        return planes[plane] if planes else Layer(hdu, self.names[hdu], (plane,))

    def unit_text(self, hdu: Hdu) -> str:
        """An empty primary HDU speaks for the science data, but not for a mask or a weight map."""
        primary = self.hdus[0]
        speaks_for_it = not primary.shape and self._is_main(hdu)
        return bare_unit(hdu.text("BUNIT") or (primary.text("BUNIT") if speaks_for_it else ""))

    def quality(self, science: Layer, wishes: Wishes) -> Quality:
        """Find what goes with `science`, and say what seems to but cannot be used."""
        layers, found = self._companions(science, wishes)
        errors, masks = None, []
        for mask in self._fitting(science, [layers[name] for name in found.masks], wishes.mask):
            masks.append((mask, flags_in(mask.name, cards_of(mask.hdu, science.hdu, self.hdus[0]))))
        weights = self._fitting(science, [layers[name] for name in found.weights[:1]], wishes.mask)
        if not masks:  # a mask has them in it, and reading both would be slower
            masks = [(weight, WEIGHT) for weight in weights]
        stated = [layers[name] for name in found.errors or found.weights]
        if not wishes.errors:
            inverses = [layer for layer in stated[:1] if is_inverse(layer.name)]
            masks += [(layer, WEIGHT) for layer in self._fitting(science, inverses, wishes.mask)]
        for layer in self._fitting(science, stated, wishes.errors, may_repeat=False)[:1]:
            unit = "" if self.is_ours else self.unit_text(science.hdu)
            if kind := errors_in(f"HDU {layer.hdu}", layer.name, layer.hdu.text, unit, wishes.kind):
                errors = layer, kind
        for stray in (layers[name] for name in found.strays):
            if wishes.wants(meaning_of(stray.name).role) and stray.shape == science.shape:
                what = f"The plane {stray.name}" if stray.at else f"HDU {stray.hdu}"
                warn(f"{what} is not used: nothing says that it goes with these data.")
        return Quality(errors, tuple(masks))

    def is_preview(self, hdu: Hdu) -> bool:
        """Return whether an image is only there to be glanced at, beside a table of the data."""
        name = self.names[hdu]
        if not self._is_data(hdu):
            return True
        is_spectral = hdu.get("DISPAXIS") or re.match("A?WAV|LAMB|FREQ|LINE", hdu.text("CTYPE1"))
        is_picture = _real_axes(hdu) == 2 or hdu.shape[:-2] == (3,)
        is_small = is_picture and math.prod(hdu.shape[-2:]) <= _PREVIEW_PIXELS
        is_named = is_science(name) and name not in ("PRIMARY", "IMAGE")
        is_calibrated = hdu.text("BUNIT") and hdu.text("CTYPE1")
        return is_small and not (is_spectral or is_named or is_calibrated or self._has_errors(name))

    def mention_others(self, read: Hdu, tables: list[Hdu]) -> None:
        """Say so if the file has more science than `read`. `tables` are those that hold spectra."""
        others = [hdu for hdu in self.images if hdu is not read and self._is_peer(hdu, read)]
        others += [hdu for hdu in tables if hdu is not read and not self.is_aside(hdu)]
        if others and not self.is_ours:
            names = [f'"{self.spelling(hdu)}"' for hdu in others[:_MOST_NAMED]]
            more = f" and {len(others) - len(names)} more" if len(others) > len(names) else ""
            warn(
                f'The HDU "{self.spelling(read)}" is read, but the file also has data in '
                f'{", ".join(names)}{more}. Set "hdu" to choose.'
            )

    def describe(self, hdu: Hdu) -> str:
        name = self.names[hdu]
        role = "" if name in self._data else meaning_of(name).role
        size = " x ".join(map(str, hdu.shape))
        return ", ".join(filter(None, (size, role or hdu.text("BUNIT"))))

    @cached_property
    def _versions(self) -> dict[Hdu, int]:
        """Each HDU's EXTVER, or its place among its namesakes if that does not tell them apart."""
        versions: dict[Hdu, int] = {}
        for namesakes in self._namesakes.values():
            stated = [hdu.get("EXTVER") for hdu in namesakes]
            stated = [version if isinstance(version, int) else 1 for version in stated]
            is_distinct = max(Counter(stated).values()) == 1
            numbers = stated if is_distinct else range(1, len(namesakes) + 1)
            versions |= dict(zip(namesakes, numbers, strict=True))
        return versions

    def _named(self, hdu: Hdu) -> Hdu:
        """Give an HDU without EXTNAME the name that its other cards or its place imply."""
        name = hdu.text("EXTTYPE").upper() or self.convention.names.get(str(hdu.index), "")
        if hdu.text("BUNIT").upper().startswith("WAVELENGTH"):
            name = "WAVELENGTH"
        is_float = hdu.text("BITPIX").startswith("-")
        return hdu if name == "MASK" and is_float else replace(hdu, name=name)

    def is_aside(self, hdu: Hdu) -> bool:
        return is_aside(self.names[hdu], self.convention.routine)

    def _is_data(self, hdu: Hdu) -> bool:
        is_declared = hdu.text("HDUCLAS2") in ("ERROR", "QUALITY") or hdu.name in self._pointed_at
        return self.names[hdu] in self._data and not (is_declared or self.is_aside(hdu))

    @cached_property
    def _pointed_at(self) -> set[str]:
        texts = (hdu.text(key).upper() for hdu in self.images for key in ("ERRDATA", "QUALDATA"))
        return set(texts) - {""}

    def _is_main(self, hdu: Hdu) -> bool:
        """Return whether it is the main image, or another chip or exposure of that name."""
        main = self.main
        return hdu is main or bool(main and hdu.name and hdu.name == main.name)

    def _has_errors(self, name: str) -> bool:
        names = (self.names[hdu] for hdu in self.images)
        return bool(companions_of(name, names, "", is_main=False).errors)

    def _is_peer(self, hdu: Hdu, read: Hdu) -> bool:
        """A map beside a cube is not its peer, unless it is named as science."""
        if not self._is_data(hdu):
            return False
        if read.is_table:
            return not self.is_preview(hdu) or bool(hdu.text("BUNIT"))
        if hdu.shape == read.shape or is_science(self.names[hdu]):
            return True
        is_stack = bool(read.text("CTYPE3")) and not hdu.text("CTYPE3")
        return _real_axes(hdu) >= _real_axes(read) and not is_stack

    def _companions(self, science: Layer, wishes: Wishes) -> tuple[dict[str, Layer], Companions]:
        hdu = science.hdu
        planes = self.planes(hdu) if science.at else []
        layers = {layer.name: layer for layer in reversed(planes)} or self._beside(hdu)
        is_main = science.at == (0,) if planes else self._is_main(hdu)
        found = companions_of(science.name, layers, self.convention.routine, is_main=is_main)
        if wishes.kind and not found.errors:  # the user vouches for it
            found.errors.extend(n for n in found.strays if meaning_of(n).role == "error")
        for pointer, role, listed, is_wanted in (
            ("ERRDATA", "ERROR", found.errors, wishes.errors),
            ("QUALDATA", "QUALITY", found.masks, wishes.mask),
        ):
            named = hdu.text(pointer).upper()
            declared = [
                name
                for name, layer in layers.items()
                if name == named != ""
                or (layer.hdu.text("HDUCLAS2"), layer.hdu.text("SCIDATA").upper())
                == (role, hdu.name)
            ]
            listed[:] = dict.fromkeys((*declared, *listed))
            if is_wanted and named and named != hdu.name and not listed:
                warn(f'The header refers to an extension "{named}", which is missing.')
        strays = [name for name in found.strays if name not in (*found.errors, *found.masks)]
        return layers, found._replace(strays=strays)

    def _beside(self, science: Hdu) -> dict[str, Layer]:
        """Return the other HDUs by name, and of those that share a name, the one of its version."""
        is_alone = len(self._namesakes[science.name]) == 1
        layers: dict[str, Layer] = {}
        for hdu in self.hdus:
            # HST stores a constant array as a header alone.
            has_values = hdu.shape or hdu.get("PIXVALUE")
            is_same = self._versions[hdu] == self._versions[science]
            is_shared = is_alone and len(self._namesakes[hdu.name]) == 1
            if hdu is not science and has_values and (is_same or is_shared or not hdu.name):
                layers.setdefault(self.names[hdu], Layer(hdu, self.names[hdu]))
        return layers

    def _fitting(
        self, science: Layer, layers: list[Layer], is_wanted: bool, *, may_repeat: bool = True
    ) -> list[Layer]:
        """Keep those of the data's shape, or with `may_repeat`, of the shape of its last axes."""
        fitting, shape = [], science.squeezed().shape
        for layer in layers if is_wanted else ():
            if layer.hdu.shape == science.hdu.shape:
                fitting.append(replace(layer, at=layer.at or science.at))
            elif (own := layer.squeezed().shape) == (shape[-len(own) :] if may_repeat else shape):
                fitting.append(layer.squeezed())
            else:
                fault = "is not of the same shape as the data" if own else "is one constant"
                warn(f"HDU {layer.hdu} is not used: it {fault}.")
        return fitting


def _real_axes(hdu: Hdu) -> int:
    return sum(length > 1 for length in hdu.shape)
