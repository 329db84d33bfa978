"""The time at which risks are compared, which enough rows of every arm must reach."""

from math import floor, log10

import numpy as np

from latentia.data.rows.follow_up import CAUSE, CENSORED, FollowUp
from latentia.effects.fit import UnsupportedError
from latentia.runtime.arrays import Floats, Positions
from latentia.runtime.wording import counted, figure

# The default is the last time at which each arm has this share, and this many, still followed.
# Pocock, Clayton and Altman (2002) end a survival plot where 10-20% remain.
DEFAULT_SHARE, DEFAULT_ROWS = 0.2, 10
# Past a horizon with fewer, a few rows would each speak for a large part of their arm.
MIN_ROWS, MIN_UNCENSORED = 5, 0.05


def settled_horizon(
    follow_up: FollowUp, times: Floats, status: Floats, arms: Positions, horizon: float | None
) -> float:
    """The user's horizon if the rows reach it, or else a default."""
    known = ~np.isnan(times)
    times, status, arms = times[known], status[known], arms[known]
    default = _default(times, arms)
    if horizon is None:
        horizon = default
    elif why := _out_of_reach(times, status, arms, horizon):
        raise UnsupportedError(
            f"Too few rows reach the horizon {horizon:g}: {why}. Choose an earlier `horizon` "
            f"(--horizon), such as {default:g}."
        )
    if not (horizon > 0 and ((status == CAUSE) & (times <= horizon)).any()):
        first = times[status == CAUSE].min(initial=np.inf)
        later = "Choose a later `horizon` (--horizon)." if first < np.inf else "Add cases."
        raise UnsupportedError(
            f"No row has the event {follow_up.phrase} by the time {figure(horizon)}, so there are "
            f"no risks to compare. {later}"
        )
    return float(horizon)


def _default(times: Floats, arms: Positions) -> float:
    reached = []
    for arm in np.unique(arms):
        own = np.sort(times[arms == arm])
        rows = min(max(DEFAULT_ROWS, DEFAULT_SHARE * len(own)), len(own) / 2)
        reached.append(own[-max(int(np.ceil(rows)), 1)])
    last = float(min(reached, default=0.0))
    # A time that many rows share is the study's end. Any other is one row's own, and is rounded.
    if not last or np.count_nonzero(times == last) >= DEFAULT_ROWS:
        return last
    digits = 1 - floor(log10(last))
    return round(floor(last * 10.0**digits) / 10.0**digits, digits)


def _out_of_reach(times: Floats, status: Floats, arms: Positions, horizon: float) -> str | None:
    if (reaching := int(np.count_nonzero(times >= horizon))) < MIN_ROWS:
        return (
            f"only {counted(reaching, 'row')} {'was' if reaching == 1 else 'were'} followed so long"
        )
    for arm in np.unique(arms):
        own = arms == arm
        lost = (status[own] == CENSORED) & (times[own] < horizon)
        # Kaplan and Meier's chance of not being censored. At a tie, events come first.
        order = np.lexsort((lost, times[own]))
        left = np.prod(1 - lost[order] / np.arange(len(order), 0, -1))
        if left < min(max(MIN_UNCENSORED, MIN_ROWS / len(order)), 0.5):
            return f"in one arm, {1 - left:.0%} of the rows would be censored before it"
    return None
