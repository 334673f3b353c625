"""Arrays in, arrays out: training and forecasting, with no HTTP, SQL or clock."""

from app.forecasting.history import History, Variable
from app.forecasting.issuing.prediction import Forecast, forecast
from app.forecasting.methods import METHODS
from app.forecasting.model import Model, ModelSummary, UnreadableModel
from app.forecasting.replaying import replay
from app.forecasting.screening.runs import repeats
from app.forecasting.screening.slips import suspects
from app.forecasting.training import assays_needed, train, training_slots

__all__ = [
    "METHODS",
    "Forecast",
    "History",
    "Model",
    "ModelSummary",
    "UnreadableModel",
    "Variable",
    "assays_needed",
    "forecast",
    "repeats",
    "replay",
    "suspects",
    "train",
    "training_slots",
]
