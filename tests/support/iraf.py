"""An equivalent-width map in which IRAF does all the arithmetic on pixels."""

import os
import shutil
import subprocess

from astropy.io import fits

from tests.support.outside import program


def equivalent_width_by_iraf(cube, folder, *, blue, line, red):
    """Return the width in channels. A band is "start:stop" as in Python; the flux is HDU 1."""
    command = [program("irafcl"), "-f", "width.cl"]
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
        "logout\n",
    ]
    (folder / "width.cl").write_text("\n".join(script))
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"HOME": str(folder), "USER": "tester"},  # IRAF remembers parameters
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert (folder / "width.fits").exists(), done.stdout + done.stderr
    return fits.getdata(folder / "width.fits").squeeze()
