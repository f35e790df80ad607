"""How forecasts are judged."""

from typing import Literal

from pydantic import Field

from tweetstock_dagster.settings.base import Section


class EvaluationSettings(Section):
    """How forecasts are judged."""

    alpha: float = Field(0.05, ge=0.0001, le=0.2)
    """The accepted chance of any false `skill` among all the models and targets."""
    min_sessions: int = Field(40, ge=20)
    """Fewer test sessions than this are too little data. A long horizon needs more."""
    draws: int = Field(1000, ge=200, le=10_000)
    """Resamples in the block bootstrap over dates."""
    seed: int = Field(0, ge=0)
    """Seeds the bootstrap, and the audit's shuffles, placebos and planted signals."""
    cost_bps: float = Field(5.0, ge=0, le=1000)
    """What a backtest pays for each purchase or sale, in basis points of its size."""
    audit_text_model: Literal["linear", "lstm"] = "linear"
    """What the audit fits under the LSTM paper's protocol: a linear text model, which shows the
    leak in seconds, or the LSTM itself."""
