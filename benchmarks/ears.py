"""The networks' defaults, trained on 1,200 drawn ears and scored on 200 others."""

from aflakpy_nodes import learn
from benchmarks.harness import Figure
from tests.support.earrings import fill_psnr, overlap

SIDES = (64, 192)


def measure():
    ears = learn.ears()
    pictures, masks = learn.paste_accessories(ears)
    for architecture, target in (("refinenet", 0.8), ("segnet", None)):
        network = learn.train_segmenter(pictures, masks, architecture=architecture)
        for side in SIDES:
            yield Figure(f"{architecture}, side {side}", overlap(network, 200, side), "IoU", target)
    filler = learn.train_filler(ears, masks)
    for side in SIDES:
        learned, plain = (fill_psnr(network, 200, side) for network in (filler, None))
        yield Figure(
            f"Context encoder, side {side}", learned, "dB", detail=f"biharmonic {plain:.1f}"
        )
