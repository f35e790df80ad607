"""The mean of a figure that is taken once a session, and how sure it is."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct
from scipy.special import stdtr, stdtrit

from tweetstock_dagster.evaluation.bootstrap import POWER


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    freedom: int

    @classmethod
    def of_mean(cls, by_session: np.ndarray, horizon: int) -> Estimate:
        """Neighbouring sessions are alike, and more so when their outcomes overlap.

        So the error comes from the series' slowest cosine waves, one for each degree of freedom
        (Lazarus, Lewis, Stock and Watson, 2018). Unlike Newey and West's, its t holds far into
        the tail, where Holm's correction needs it.
        """
        freedom = max(len(by_session) // (4 * horizon + 4), 1)
        waves = dct(by_session, norm="ortho")[1 : freedom + 1]
        error = np.sqrt(np.sum(waves**2) / freedom / len(by_session))
        # The floor keeps a figure that never varies from dividing by zero.
        return cls(float(by_session.mean()), max(float(error), 1e-9), freedom)

    @property
    def t(self) -> float:
        return self.value / self.error

    @property
    def p_value(self) -> float:
        """Two-sided."""
        return float(2 * stdtr(self.freedom, -abs(self.t)))

    def interval(self, name: str) -> dict[str, float]:
        """The value and the ends of its 95% interval, as columns."""
        margin = float(stdtrit(self.freedom, 0.975)) * self.error
        ends = {"": self.value, "_low": self.value - margin, "_high": self.value + margin}
        return {f"{name}{end}": value for end, value in ends.items()}

    def detectable(self, alpha: float) -> float:
        """The smallest true value that a test at level `alpha` finds with the usual power."""
        return float(stdtrit(self.freedom, [1 - alpha / 2, POWER]).sum() * self.error)
