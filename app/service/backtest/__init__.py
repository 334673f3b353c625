"""Replays a file through the service's own training and forecasting, and scores the forecasts. Needs no database."""

from app.service.backtest.running import Backtest, ReplayedForecast, start_time
from app.service.backtest.tracks import LeftOut, Track

__all__ = ["Backtest", "LeftOut", "ReplayedForecast", "Track", "start_time"]
