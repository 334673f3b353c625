"""How forecasts that say `ok` fare after each kind of upset, on simulated plants.

python -m benchmarks.upsets [PLANTS]
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import sys

from tests.forecasting import upsets

if __name__ == "__main__":
    # Not the plants of the tests, on which the thresholds were tried.
    plants = range(1000, 1000 + int(sys.argv[1] if len(sys.argv) > 1 else 40))
    print(f"{'Upset':20}{'ok':>8}{'covered':>10}{'risks over 90%':>16}{'came true':>11}")
    for upset in (upsets.undisturbed, *upsets.UPSETS):
        outcome = upsets.outcome_of(upset, plants)
        risks = outcome.high_risks_that_came_true
        shares = f"{outcome.is_ok.mean():8.1%}{outcome.covered.mean():10.1%}"
        print(f"{upset.__name__:20}{shares}{len(risks):16}{risks.mean():11.1%}", flush=True)
