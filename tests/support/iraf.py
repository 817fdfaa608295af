"""IRAF as a peer: for coordinates, and for an equivalent-width map."""

import os
import shutil
import subprocess

from astropy.io import fits

from tests.support.outside import program


def run_iraf(folder, *lines):
    """Return what a script prints."""
    (folder / "script.cl").write_text("\n".join([*lines, "logout\n"]))
    done = subprocess.run(
        [program("irafcl"), "-f", "script.cl"],
        cwd=folder,
        env=os.environ | {"HOME": str(folder), "USER": "tester"},  # IRAF remembers parameters
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
    )
    return done.stdout + done.stderr


def attribute_cards(n, text):
    """Cut a text into WAT cards as IRAF does, wherever the 68th character falls."""
    return {f"WAT{n}_{k // 68 + 1:03}": text[k : k + 68] for k in range(0, len(text), 68)}


def equivalent_width_by_iraf(cube, folder, *, blue, line, red):
    """Return the width in channels. A band is "start:stop" as in Python; the flux is HDU 1."""
    shutil.copy(cube, folder / "flux.fits")
    script, middle, count = ["images"], {}, {}
    for name, band in {"blue": blue, "line": line, "red": red}.items():
        start, stop = map(int, band.split(":"))
        middle[name], count[name] = (start + stop) / 2, stop - start
        section = f"flux.fits[1][*,*,{start + 1}:{stop}]"
        script.append(f"blkavg {section} {name}.fits 1 1 {count[name]} option=average")
    along = (middle["line"] - middle["blue"]) / (middle["red"] - middle["blue"])
    script += [
        f'imexpr "a + (b - a) * {along}" level.fits a=blue.fits b=red.fits',
        f'imexpr "a > 0 ? {count["line"]} * (1 - b / a) : 0" width.fits a=level.fits b=line.fits',
    ]
    said = run_iraf(folder, *script)
    assert (folder / "width.fits").exists(), said
    return fits.getdata(folder / "width.fits").squeeze()
