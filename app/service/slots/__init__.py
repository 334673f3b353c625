"""Each variable's summary in each slot. Forecasts, trainings, flags and scores read these, and not the values."""
