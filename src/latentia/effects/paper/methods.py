"""What was done, as the methods paragraph of a paper."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version

from latentia.effects.record import EffectRecord
from latentia.effects.summary import WHOM, held_fixed
from latentia.runtime.wording import counted, listed

_DESIGNS = {
    "instrument": "Anderson and Rubin 1949",
    "rollout": "Callaway and Sant'Anna 2021",
    "cutoff": "Calonico, Cattaneo and Titiunik 2014",
    "proxies": "Miao, Geng and Tchetgen Tchetgen 2018",
}
SOURCES = {
    "Anderson and Rubin 1949": "Estimation of the parameters of a single equation in a complete "
    "system of stochastic equations. The Annals of Mathematical Statistics 20",
    "Bell and McCaffrey 2002": "Bias reduction in standard errors for linear regression with "
    "multi-stage samples. Survey Methodology 28",
    "Callaway and Sant'Anna 2021": "Difference-in-differences with multiple time periods. Journal "
    "of Econometrics 225",
    "Calonico, Cattaneo and Titiunik 2014": "Robust nonparametric confidence intervals for "
    "regression-discontinuity designs. Econometrica 82",
    "Chernozhukov et al. 2018": "Double/debiased machine learning for treatment and structural "
    "parameters. The Econometrics Journal 21",
    "Cinelli and Hazlett 2020": "Making sense of sensitivity: extending omitted variable bias. "
    "Journal of the Royal Statistical Society B 82",
    "Donner and Zou 2012": "Closed-form confidence intervals for functions of the normal mean and "
    "standard deviation. Statistical Methods in Medical Research 21",
    "Kennedy et al. 2017": "Non-parametric methods for doubly robust estimation of continuous "
    "treatment effects. Journal of the Royal Statistical Society B 79",
    "Lazarus et al. 2018": "HAR inference: recommendations for practice. Journal of Business and "
    "Economic Statistics 36",
    "Miao, Geng and Tchetgen Tchetgen 2018": "Identifying causal effects with proxy variables of "
    "an unmeasured confounder. Biometrika 105",
    "Nie and Wager 2021": "Quasi-oracle estimation of heterogeneous treatment effects. Biometrika "
    "108",
    "Pearl 2001": "Direct and indirect effects. Uncertainty in Artificial Intelligence 17",
    "Robins, Rotnitzky and Zhao 1994": "Estimation of regression coefficients when some regressors "
    "are not always observed. Journal of the American Statistical Association 89",
    "Rubin 1987": "Multiple Imputation for Nonresponse in Surveys. Wiley",
    "Rubin and van der Laan 2007": "A doubly robust censoring unbiased transformation. The "
    "International Journal of Biostatistics 3",
    "VanderWeele and Ding 2017": "Sensitivity analysis in observational research: introducing the "
    "E-value. Annals of Internal Medicine 167",
}


@dataclass(frozen=True)
class MethodsSection:
    """The `paragraph`, and the `references` that it cites."""

    paragraph: str
    references: tuple[str, ...]

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self.paragraph, "\n".join(self.references)]))


def methods(effect: EffectRecord) -> MethodsSection:
    steps = (_estimate, _rows, _analyses, _doubts) if effect.contrasts else (_no_estimate,)
    sentences = [sentence for step in steps for sentence in step(effect)]
    text = " ".join([*sentences, f"The analysis used Latentia {version('latentia')}."])
    return MethodsSection(
        text, tuple(f"{key}. {rest}." for key, rest in SOURCES.items() if key in text)
    )


def _no_estimate(effect: EffectRecord) -> Iterator[str]:
    yield (
        f"We asked whether {counted(effect.rows, 'row')} identify the effect of {effect.treatment} "
        f"on {effect.outcome}, and fitted no estimate. {effect.reason}"
    )


def _estimate(effect: EffectRecord) -> Iterator[str]:
    x, y, method = effect.treatment, effect.outcome, effect.method or ""
    if survival := effect.survival:
        y = f"the risk of {survival.event} by {y} = {survival.horizon:g}"
    whom = WHOM[effect.estimand]
    held = held_fixed(effect)
    yield (
        f"We estimated the average effect of {x} on {y}{whom}, as "
        f"{'an' if effect.measure[0] == 'o' else 'a'} {effect.measure}, from "
        f"{counted(effect.rows, 'row')}. The method was {method}, "
        + (f"with adjustment for {listed(held, most=100)}." if held else "without adjustment.")
    )
    if source := _DESIGNS.get(effect.design or ""):
        yield f"The design follows {source}."
    if effect.planned:
        yield "The analyst fixed the adjustment or the estimator."
    if "cross-fitted" in method:
        yield (
            "Each row's treatment and outcome were predicted from other rows "
            "(Chernozhukov et al. 2018)."
        )
    yield "Intervals are 95%, from the estimator's influence function."
    if effect.scale != "difference":
        yield "Those of ratios combine the intervals of the two arms (Donner and Zou 2012)."
    if effect.confidence is not None:
        yield "They were widened for the chance that the learned graph is wrong."


def _rows(effect: EffectRecord) -> Iterator[str]:
    structure = effect.row_structure
    if group := structure.get("group"):
        yield f"Standard errors were clustered by {group} (Bell and McCaffrey 2002)."
    elif time := structure.get("time"):
        yield f"Standard errors allow for serial correlation over {time} (Lazarus et al. 2018)."
    if weights := structure.get("weights"):
        yield f"Rows were weighted by the sampling weights in {weights}."
    if strata := structure.get("strata"):
        yield f"The variance allows for sampling within the strata of {strata}."
    if survival := effect.survival:
        competing = ", and other events were treated as competing" * bool(survival.competing)
        yield (
            "Censoring was allowed for by a doubly robust transformation (Rubin and van der Laan "
            f"2007){competing}."
        )
    if effect.missing:
        how = "were left out, as missing at random given the model's terms"
        if "missing outcomes" in (effect.method or ""):
            how = "were allowed for by augmented weighting (Robins, Rotnitzky and Zhao 1994)"
        yield f"Those without the outcome ({counted(effect.missing.rows, 'more row')}) {how}."
    if effect.imputations:
        yield (
            f"Missing covariates were imputed {effect.imputations} times by chained equations, and "
            "the results pooled (Rubin 1987)."
        )


def _analyses(effect: EffectRecord) -> Iterator[str]:
    if effect.covariates:
        yield "Balance between the arms was judged by standardised differences."
    if effect.modifiers is not None:
        yield (
            "Effect modifiers were sought on a random half of the rows with an R-learner (Nie and "
            "Wager 2021), and tested on the other half with Bonferroni's correction."
        )
    if effect.subgroups:
        columns = listed(dict.fromkeys(group.column for group in effect.subgroups.values()))
        yield (
            f"The analysis was repeated within subgroups of {columns}, with simultaneous intervals "
            "and a Wald test of equal effects."
        )
    if effect.doses:
        yield (
            "The dose-response curve is a spline regression, corrected by density weights (after "
            "Kennedy et al. 2017), with a simultaneous band."
        )
    if (split := effect.mediation) and split.verdict not in ("confounded", "not_a_cause"):
        yield (
            f"The effect was split by regression into the natural indirect effect through "
            f"{listed(split.through)} and the natural direct effect, allowing for interaction with "
            "the treatment (Pearl 2001)."
        )


def _doubts(effect: EffectRecord) -> Iterator[str]:
    if effect.verdict == "supported":
        yield f"Identification rests on this: {effect.reason}"
    elif effect.verdict == "assumed":
        yield "The estimate is causal only if there is no unmeasured confounding."
    else:
        yield f"The estimate should not be read as causal. {effect.reason}"
    if effect.checks:
        yield f"The design was checked. {' '.join(check.finding for check in effect.checks)}"
    if not effect.sensitivity:
        return
    more = " and the E-value (VanderWeele and Ding 2017)" * (effect.e_value is not None)
    yield (
        "Sensitivity to an unmeasured confounder is given by the robustness value (Cinelli and "
        f"Hazlett 2020){more}."
    )
