"""From a model and recent history to a forecast, its distribution and its doubts. Start at `prediction`."""
