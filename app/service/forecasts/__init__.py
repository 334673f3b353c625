"""Forecasts: working them out, keeping the record, and scoring it."""
