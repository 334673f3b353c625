"""The soft sensor: the assay as a function of the tags' levels, plus a drift that the lab reveals."""
