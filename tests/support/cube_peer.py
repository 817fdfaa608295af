"""Real cubes as spectral-cube reads them."""

from spectral_cube import SpectralCube

from tests.support.outside import facts_about, real_fits

OPEN_IN_PEER = """muse_abell478_halpha_cut.fits sami_209807_sectors_red.fits.gz kcwi_sdss0958.fits
kmos_gum43.fits.gz manga_7495_12704_logcube_stub.fits l1448_13co.fits ngc4324_co_4d.fits
alma_m17sw.fits alma_perplanebeam.fits g035_n2hp_4d.fits
stokes_before_spectral_4d.fits""".split()  # noqa: SIM905


def peer_cube(name):
    return SpectralCube.read(real_fits(name), hdu=facts_about(name)["data_hdu"])
