"""Rough sets: decision tables, dependency and the searches for reducts, for `auto` and the published methods."""
