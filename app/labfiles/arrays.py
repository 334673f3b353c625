"""Names for the kinds of NumPy array that the reader passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Times = NDArray[np.int64]  # milliseconds since 1970

INVALID_TIME = np.iinfo(np.int64).min  # in place of a time
