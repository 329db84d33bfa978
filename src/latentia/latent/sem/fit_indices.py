"""Indices of how well a model fits."""

from dataclasses import dataclass

# Past this RMSEA a fit is poor by the usual convention (Browne and Cudeck 1993).
POOR_RMSEA = 0.10
CLOSE_RMSEA = 0.05


@dataclass(frozen=True)
class ModelFit:
    """How well a linear model reproduces the correlations. Without degrees of freedom nothing
    is tested, and `p_value` is 1. The `estimator` is "ML", or "WLSMV" for ordinal items, whose
    statistic and indices are the scaled ones."""

    chi_square: float
    df: int
    p_value: float
    cfi: float
    rmsea: float
    srmr: float
    estimator: str = "ML"

    def exceeds(self, rmsea: float, alpha: float) -> bool:
        """Whether the misfit is both significant and larger than `rmsea`."""
        return self.p_value < alpha and self.rmsea > rmsea

    def __str__(self) -> str:
        if not self.df:
            return "The model has no degrees of freedom, so its fit cannot be tested."
        if self.exceeds(POOR_RMSEA, 0.01):
            verdict = "fits poorly"
        else:
            verdict = "fits only approximately" if self.p_value < 0.01 else "fits"
        p = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        scaled = "scaled " if self.estimator == "WLSMV" else ""
        return (
            f"The model {verdict}: {scaled}chi-square {self.chi_square:,.1f} on {self.df:,} df "
            f"({p}), CFI {self.cfi:.3f}, RMSEA {self.rmsea:.3f}, SRMR {self.srmr:.3f}."
        )
