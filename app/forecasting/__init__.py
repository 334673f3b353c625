"""Arrays in, arrays out: training and forecasting, with no HTTP, SQL or clock."""

from app.forecasting.auto.late_lab import MAX_LEAD
from app.forecasting.history import History, Variable
from app.forecasting.methods import METHODS
from app.forecasting.model import Model, ModelSummary, UnreadableModel
from app.forecasting.prediction import LOOKBACK_SLOTS, Forecast, forecast
from app.forecasting.replaying import replay
from app.forecasting.screening import SCREEN_SLOTS, suspects
from app.forecasting.training import TRAINING_SLOTS, assays_needed, train

__all__ = [
    "LOOKBACK_SLOTS",
    "MAX_LEAD",
    "METHODS",
    "SCREEN_SLOTS",
    "TRAINING_SLOTS",
    "Forecast",
    "History",
    "Model",
    "ModelSummary",
    "UnreadableModel",
    "Variable",
    "assays_needed",
    "forecast",
    "replay",
    "suspects",
    "train",
]
