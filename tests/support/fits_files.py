"""The FITS files that the reader and the writer are both tried on."""

import warnings

import numpy as np

from aflakpy import AflakWarning
from aflakpy.formats.fits import open_fits

CUBES = """muse_abell478_halpha_cut.fits sami_209807_sectors_red.fits.gz gmos_ngc3081.fits
kcwi_sdss0958.fits kmos_gum43.fits.gz manga_7495_12704_logcube_stub.fits jwst_miri_s3d_stub.fits
spitzer_ngc7023_tab.fits nro45_cnd_aflak.fits l1448_13co.fits ngc4324_co_4d.fits
wsrt_wein069_hi.fits alma_m17sw.fits alma_perplanebeam.fits g035_n2hp_4d.fits
stokes_before_spectral_4d.fits smt_hcop_int16_spectrum.fits""".split()  # noqa: SIM905
OTHERS = """stokes_iquv_4d.fits sami_209807_halpha_map.fits sami_209807_gas_velocity_map.fits
manga_spectra_wave_ext.fits.gz manga_onedspec.fits ds9_int16_blank_3planes.fits
2mass_gc_h_int16.fits dss2_tilecompressed.fits.fz muse_hdfs_image.fits""".split()  # noqa: SIM905
DATA = np.arange(5 * 4 * 3, dtype=np.float32).reshape(5, 4, 3)


def open_quietly(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AflakWarning)
        return open_fits(path, **options)
