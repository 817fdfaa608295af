"""Written by aflakpy 0.1.0."""

import aflakpy
from aflakpy_nodes import astro
from aflakpy_nodes import io

# An equivalent-width map of H-alpha that follows three bands dragged on the spectrum.
cube = aflakpy.InputFile.parse('sample:galaxy')  # A FITS cube.
blue = aflakpy.Band.parse('6690:6720 Angstrom')  # A band of continuum on the blue side of the line.
line = aflakpy.Band.parse('6753:6771 Angstrom')  # The band that holds the line.
red = aflakpy.Band.parse('6810:6840 Angstrom')  # A band of continuum on the red side of the line.

read = io.read_fits(file=cube, as_cube=True)

# Equivalent width
blue_mean = astro.band_mean(cube=read, band=blue)
line_mean = astro.band_mean(cube=read, band=line)
red_mean = astro.band_mean(cube=read, band=red)
interpolate = astro.interpolate_continuum(
    blue=blue_mean.image,
    blue_centre=blue_mean.centre,
    red=red_mean.image,
    red_centre=red_mean.centre,
    centre=line_mean.centre,
)
divide = astro.equivalent_width(line=line_mean.image, continuum=interpolate, width=line_mean.width)

field = astro.region_spectrum(cube=read, statistic='mean')

results = {
    'equivalent_width': divide,
    'continuum': interpolate,
    'spectrum': field,
}

if __name__ == "__main__":
    for name, value in results.items():
        print(name, value)
