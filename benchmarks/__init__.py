"""Each prints ratios from one run. docs/performance.md has the commands and the results."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does, and before NumPy is imported
