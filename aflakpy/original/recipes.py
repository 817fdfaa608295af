"""Each transform of the original, made of our nodes.

A recipe's parameters are the original's inputs, in their order and with their defaults. Those of
type `Outlet` may be linked. The others decide what is built, so they are read at the import.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from aflakpy.data.region import Region, Shape


class Outlet(NamedTuple):
    node: str
    port: str = "result"


Image = Annotated[Outlet, "Array"]
File = Annotated[Outlet, "InputFile"]
Float = Annotated[Any, "float"]
Integer = Annotated[Any, "int"]
Roi = Annotated[Any, "Region"]
Triple = tuple[float, float, float]
Outlets = Outlet | tuple[Outlet, ...] | list[Outlet]

_ALL = Region()
_MIDWAY = (0.0, 0.5, 1.0)
_NAN = "Blank and flagged pixels are left out of sums. In aflak, one NaN spoilt the result."
_AXIS = "Positions are on the true spectral axis. aflak used RA's unless it was WAVE in Angstrom."


@dataclass
class Assembly:
    """What one recipe builds."""

    steps: dict[str, tuple[str, dict[str, object]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __call__(self, type: str, port: str = "result", /, **inputs: object) -> Outlet:
        id = f"{type.partition('.')[2]}_{len(self.steps) + 1}"
        self.steps[id] = type, inputs
        return Outlet(id, port)

    def formula(self, text: str, *operands: object) -> Outlet:
        return self("array.expression", formula=text, **dict(zip("abcd", operands, strict=False)))

    def number(self, text: str, *operands: object) -> Outlet:
        return self("array.calculate", formula=text, **dict(zip("abcd", operands, strict=False)))

    def part(self, image: Outlet, start: object, end: object) -> Outlet:
        self.notes.append(_NAN)
        return self("array.range", "part", array=image, start=start, end=end)


RECIPES: dict[str, Callable[..., Outlets]] = {}


def recipe(function: Callable[..., Outlets]) -> Callable[..., Outlets]:
    RECIPES[function.__name__] = function
    return function


@recipe
def open_fits(add: Assembly, path: File, n: int = 0) -> Outlets:
    return path


@recipe
def fits_to_image(add: Assembly, fits: File, hdu_idx: int = 0, extension: str = "") -> Outlets:
    add.notes.append(
        "The file's mask and uncertainty are honoured, and outer axes of length one are dropped."
    )
    hdu = f"{extension}, {hdu_idx}" if extension else str(hdu_idx or "")
    return add("io.read_fits", file=fits, hdu=hdu)


@recipe
def open_raw(add: Assembly, path: File, n: int = 0) -> Outlets:
    add.notes.append("One RAW file is read. To stack several, as aflak did, choose their folder.")
    return add("io.read_raw", file=path, demosaic=False)


@recipe
def ratio_from_bands(add: Assembly, z: Float, z1: Float, z2: Float) -> Outlets:
    return [add.number(f"({top}) / (c - b)", z, z1, z2) for top in ("c - a", "a - b")]


@recipe
def image_min_max(add: Assembly, image: Image) -> Outlets:
    found = add("array.statistics", array=image)
    return [add.number("a", Outlet(found.node, port)) for port in ("minimum", "maximum")]


@recipe
def create_scatter(add: Assembly, xaxis: Image, yaxis: Image) -> Outlets:
    return add("array.scatter", x=xaxis, y=yaxis)


@recipe
def slice_one_frame(add: Assembly, image: Image, frame: Integer = 0) -> Outlets:
    return add("array.plane", array=image, index=frame)


@recipe
def range_specification(
    add: Assembly, image: Image, start: Integer = 0, end: Integer = 1
) -> Outlets:
    add.notes.append("A range of channels keeps its wavelengths. In aflak they slid to the start.")
    return add("array.range", "part", array=image, start=start, end=end)


@recipe
def slice_3d_to_2d(
    add: Assembly, image: Image, map: tuple[Triple, Triple, Triple, int, int]
) -> Outlets:
    add.notes.append("A flat cut is NaN outside the cube, and has no coordinates.")
    corner, across, up, width, height = map
    origin = tuple(x - 0.5 for x in corner)  # aflak truncates where we round
    texts = (", ".join(str(x) for x in triple) for triple in (origin, across, up))
    sides = dict(zip(("origin", "across", "up"), texts, strict=True))
    return add("array.section", cube=image, width=width, height=height, **sides)


@recipe
def extract_wave(add: Assembly, image: Image, roi: Roi = _ALL) -> Outlets:
    add.notes += [_NAN, "A spectrum summed from Jy/beam is converted to Jy."]
    return add("astro.region_spectrum", cube=image, region=roi)


@recipe
def extrude(add: Assembly, image: Image, roi: Region = _ALL) -> Outlets:
    add.notes.append(
        "A position-velocity cut runs straight between its ends, and is not upside down."
    )
    ends = [Shape("line", (*s.numbers[:2], *s.numbers[-2:])) for s in roi.shapes if s.numbers]
    return add("astro.position_velocity", data=image, path=Region(tuple(ends)))


def _collapsing(
    statistic: str, formula: str = "", *, with_range: bool = False
) -> Callable[..., Outlets]:
    def collapse(add: Assembly, image: Image, start: Integer = 0, end: Integer = 1) -> Outlets:
        part = add.part(image, start, end)
        result = add("array.collapse", array=part, statistic=statistic)
        result = add.formula(formula, result) if formula else result
        return (
            [result, Outlet(part.node, "middle"), Outlet(part.node, "length")]
            if with_range
            else result
        )

    return collapse


RECIPES |= {
    "integral": _collapsing("sum", with_range=True),
    "average": _collapsing("mean", with_range=True),
    "variance": _collapsing("deviation", "a * a"),
    "stddev": _collapsing("deviation"),
    "median": _collapsing("median"),
}


@recipe
def down_sampling(add: Assembly, image: Image, n: int = 1) -> Outlets:
    return add("array.slice", array=image, slices=f"..., ::{n}, ::{n}", keep_flux=False)


@recipe
def extract_argmin_max_wavelength(
    add: Assembly, image: Image, start: Integer = 0, end: Integer = 1, is_min: bool = False
) -> Outlets:
    add.notes += [
        _AXIS,
        "A peak's value is that of the whole range. In aflak a NaN restarted the search.",
    ]
    position = add("astro.peak", "position", data=add.part(image, start, end), lowest=is_min)
    return position, Outlet(position.node, "value")


@recipe
def extract_centrobaric_wavelength(
    add: Assembly, image: Image, start: Integer = 0, end: Integer = 1
) -> Outlets:
    add.notes.append(_AXIS)
    return add("astro.moments", "moment1", data=add.part(image, start, end))


@recipe
def peak_based_wavelength_range(
    add: Assembly,
    image: Image,
    start: Integer = 0,
    end: Integer = 1,
    range: Integer = 1,
    is_min: bool = False,
) -> Outlets:
    channel = add("astro.peak", "channel", data=add.part(image, start, end), lowest=is_min)
    return [add.formula(f"a + b {sign} c", channel, start, range) for sign in "-+"]


def _between(add: Assembly, image: Outlet, start: Outlet, end: Outlet) -> Outlet:
    add.notes.append(_NAN)
    return add.formula(
        "where(floor(c) <= b < floor(d), a, nan)",
        image,
        add("array.index", array=image),
        start,
        end,
    )


def _gaussian_centre(add: Assembly, data: Outlet) -> Outlet:
    add.notes.append(
        "A Gaussian is fitted by least squares. aflak's fit depended on the scale of the flux."
    )
    return add("astro.fit_gaussians", "centre", data=data, degree=-1, min_snr=0.0)


@recipe
def extract_centrobaric_wavelength_with_mask(
    add: Assembly, image: Image, start_mask: Image, end_mask: Image
) -> Outlets:
    return add("astro.moments", "moment1", data=_between(add, image, start_mask, end_mask))


@recipe
def gaussian(add: Assembly, image: Image, start: Integer = 0, end: Integer = 1) -> Outlets:
    return _gaussian_centre(add, add.part(image, start, end))


@recipe
def gaussian_with_mask(add: Assembly, image: Image, start_mask: Image, end_mask: Image) -> Outlets:
    return _gaussian_centre(add, _between(add, image, start_mask, end_mask))


def _line_measure(formula: str) -> Callable[..., Outlets]:
    def measure(
        add: Assembly,
        i_off: Image,
        i_on: Image,
        fl: Float = 1.0,
        max: Float = math.inf,
        is_emission: bool = False,
    ) -> Outlets:
        term = f"-{formula}" if is_emission else formula
        return add.formula(f"where({term} > d, 0, {term})", i_off, i_on, fl, max)

    return measure


RECIPES |= {
    "create_equivalent_width": _line_measure("(a - b) * c / a"),
    "create_emission_line_map": _line_measure("(a - b) * c"),
}


@recipe
def create_velocity_field_map(add: Assembly, image: Image, w_0: Float = 0.0) -> Outlets:
    add.notes.append("Velocities use the true speed of light. aflak's 3e5 km/s is 0.069% too high.")
    speed = add.formula("299792.458 * (a - b) / b", image, w_0)
    return add("array.set_unit", array=speed, unit="km/s", name="Velocity")


@recipe
def linear_composition(
    add: Assembly, u: Image, v: Image, a: Float = 1.0, b: Float = 1.0
) -> Outlets:
    return add.formula("c * a + d * b", u, v, a, b)


@recipe
def image_multiplier(add: Assembly, u: Image, v: Image, a: Float = 1.0, b: Float = 1.0) -> Outlets:
    return add.formula("a ** c * b ** d", u, v, a, b)


@recipe
def negation(add: Assembly, image: Image) -> Outlets:
    return add.formula("-a", image)


@recipe
def log10(add: Assembly, image: Image) -> Outlets:
    return add.formula("log10(a)", image)


@recipe
def normalize_image(add: Assembly, image: Image, min: Float = 0.0, max: Float = 1.0) -> Outlets:
    return add.formula("(a - b) / (c - b)", image, min, max)


@recipe
def convert_to_logscale(
    add: Assembly, image: Image, a: Float = 1000.0, v_min: Float = None, v_max: Float = None
) -> Outlets:
    return add.formula("log(b * (a - c) / (d - c) + 1) / log(b)", image, a, v_min, v_max)


@recipe
def clip_image(
    add: Assembly,
    image: Image,
    ceiling_threshold: Float = 0.0,
    ceiling: bool = False,
    floor_threshold: Float = 0.0,
    floor: bool = False,
) -> Outlets:
    tests = ["a >= b"] * ceiling + ["a <= c"] * floor
    add.notes += ["A clip_image has both its limits off, so it does nothing, as in aflak."] * (
        not tests
    )
    formula = f"where({' or '.join(tests)}, nan, a)" if tests else "a"
    return add.formula(formula, image, ceiling_threshold, floor_threshold)


def clip_image_before_2020(
    add: Assembly, image: Image, threshold: Float = 0.0, above: bool = False
) -> Outlets:
    return add.formula(f"where(a {'>=' if above else '<='} b, nan, a)", image, threshold)


@recipe
def replace_nan_image(add: Assembly, image: Image, placeholder: Float = 0.0) -> Outlets:
    return add("array.fill", array=image, value=placeholder)


@recipe
def change_tag(add: Assembly, image: Annotated[Outlet, "any"], tag: str = "") -> Outlets:
    return image


@recipe
def color_image_from_rgb(add: Assembly, image_r: Image, image_g: Image, image_b: Image) -> Outlets:
    return add("colour.rgb", red=image_r, green=image_g, blue=image_b)


@recipe
def color_image_to_hsv(add: Assembly, image: Image) -> Outlets:
    add.notes.append("The hue of grey is 0. In aflak it was NaN.")
    value = add("colour.split", "value", picture=image)
    hue, saturation = (
        add.formula("65535 * a", Outlet(value.node, port)) for port in ("hue", "saturation")
    )
    return add("colour.rgb", red=hue, green=saturation, blue=value)


@recipe
def apply_tone_curve(
    add: Assembly, image: Image, tone_curve: tuple[float, ...] = (0, 1)
) -> Outlets:
    add.notes.append("A tone curve is interpolated. In aflak it went in steps.")
    step = 65535 / (len(tone_curve) - 1)
    points = ", ".join(f"{n * step:.8g}:{level * step:.8g}" for n, level in enumerate(tone_curve))
    return add("colour.tone_curve", image=image, curve=points)


@recipe
def apply_arcsinh_stretch(add: Assembly, image: Image, beta: Float = 1e-9) -> Outlets:
    mean = add("array.collapse", array=image, statistic="mean")
    return add.formula("a * asinh(c * b) / (b * asinh(c))", image, mean, beta)


@recipe
def histogram_transformation(
    add: Assembly, image: Image, parameters: Triple = _MIDWAY, dynamic_range: object = None
) -> Outlets:
    least, most = image_min_max(add, image)
    shadows, midtone, highlights = parameters
    scaled = add.formula("(a - b) / (c - b)", image, least, most)
    bent = add(
        "colour.midtones", image=scaled, shadows=shadows, midtone=midtone, highlights=highlights
    )
    return add.formula("b + a * (c - b)", bent, least, most)


@recipe
def histogram_transformation_rgb(
    add: Assembly,
    image: Image,
    parameters: tuple[Triple, ...] = (_MIDWAY,) * 3,
    dynamic_range: object = None,
) -> Outlets:
    planes = (add("array.plane", array=image, index=n) for n in range(3))
    red, green, blue = (
        histogram_transformation(add, *pair) for pair in zip(planes, parameters, strict=True)
    )
    return add("colour.rgb", red=red, green=green, blue=blue)


@recipe
def dynamic_background_extraction(
    add: Assembly, image: Image, points: Region = _ALL, function_degree: int = 1
) -> Outlets:
    add.notes.append(
        "A background is fitted to the clipped pixels of its boxes, to a total degree. "
        "aflak fitted the boxes' medians, with that degree along each axis."
    )
    boxes = tuple(
        Shape("box", (x, y, 20, 20, 0))
        for shape in points.shapes
        for x, y in shape.vertices.tolist()
    )
    residual = add(
        "array.background", "residual", image=image, sky=Region(boxes), degree=function_degree
    )
    return residual, Outlet(residual.node, "model")
