"""Limits for tests that assert a rate."""

from scipy.stats import binom

# The chance that a sound method fails one such assertion.
FALSE_ALARM = 0.001


def at_least(rate, hits):
    """Whether these outcomes fit a true rate of `rate` or more."""
    hits = [bool(hit) for hit in hits]
    return bool(hits) and binom.cdf(sum(hits), len(hits), rate) >= FALSE_ALARM


def at_most(rate, hits):
    """Whether these outcomes fit a true rate of `rate` or less."""
    return at_least(1 - rate, (not hit for hit in hits))
