import numpy as np


def saved(pictures, path):
    images = np.array([np.moveaxis(i, 0, -1) if i.ndim == 3 else i for i in pictures.images])
    np.savez(path, images=np.uint8(255 * images), labels=pictures.labels)
    return path
