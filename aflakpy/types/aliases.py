"""Short names for the NumPy arrays that annotations speak of most."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Numbers = NDArray[Any]
