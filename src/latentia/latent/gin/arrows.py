"""An arrow between latents needs evidence against a hidden cause that they share.

That a test found no sign of one is no such evidence, as few rows show no sign of anything.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from latentia.latent.constraints.base import Conditions
from latentia.latent.constraints.shared_cause import SlopeGap
from latentia.latent.draft import Draft
from latentia.latent.measurement.surrogates import Surrogate, projection, ys, zs
from latentia.runtime.arrays import Floats

# Latents of unknown order among themselves.
Group = tuple[Surrogate, ...]

# No data can tell a cause from a near copy of a shared cause, so some limit is needed. An arrow
# rules out, at this level, a shared cause that leaves a fifth or more of its tail to other noise.
# Where other latents are held, less of the tail is left to judge by, and it is a third of that.
GAP_LEVEL, LEAST_GAP, LARGEST_GAP, LARGEST_PARTIAL_GAP = 0.05, -0.6, 0.25, 0.5
# A gap is no reason to doubt an arrow if it is surely smaller than this. Real scales bend a little.
_NEGLIGIBLE_GAP = 0.1


def gap_of(
    conditions: Conditions, cause: Surrogate, effect: Surrogate, held: Sequence[Surrogate]
) -> SlopeGap | None:
    """With the `held` latents taken out of both, by way of their stand-ins."""
    views = (cause.y, cause.z, ys, zs), (cause.z, cause.y, zs, ys)
    return conditions.slope_gap(
        [
            _view(conditions, y, z, effect.whole, (own(held), other(held)) if held else None)
            for y, z, own, other in views
        ]
    )


def _view(
    conditions: Conditions, y: Floats, z: Floats, effect: Floats, held: tuple[Floats, Floats] | None
) -> Floats:
    correlation = conditions.correlation

    def slopes(blends: Floats, regressors: Floats, instruments: Floats) -> Floats:
        moments = instruments.T @ correlation
        return np.asarray(np.linalg.lstsq(moments @ regressors, moments @ blends)[0], np.float64)

    if held:
        y, effect = (blends - held[0] @ slopes(blends, *held) for blends in (y, effect))
        z = z - held[1] @ slopes(z, held[1], held[0])
    if y.shape[1] > 1 or effect.shape[1] > 1:
        # Of a block, the blend along which the one acts on the other.
        explained = projection(conditions, effect, z)
        effect = effect @ np.linalg.eigh(explained.T @ correlation @ explained)[1][:, -1:]
        y = y @ slopes(effect, y, z)
        z = projection(conditions, y, z)
    return np.hstack([y, z, effect])


def is_direct(
    conditions: Conditions, cause: Surrogate, effect: Surrogate, held: Sequence[Surrogate]
) -> bool:
    """Whether the data speak against a hidden cause of both."""
    if (gap := gap_of(conditions, cause, effect, held)) is None:
        return True
    conditions.trace.append(
        f"Slope gap from {cause.label} to {effect.label}: {gap.estimate:.2f} ({gap.error:.2f})."
    )
    if gap.p_value < conditions.alpha / 10:
        return gap.is_within(-_NEGLIGIBLE_GAP, _NEGLIGIBLE_GAP, GAP_LEVEL)
    return gap.is_within(LEAST_GAP, LARGEST_PARTIAL_GAP if held else LARGEST_GAP, GAP_LEVEL)


def doubt(cause: Surrogate, effect: Surrogate) -> str:
    return (
        f"The data put {cause.label} before {effect.label}, but do not rule out a hidden cause of "
        "both, so their edge stays open."
    )


def without_unproven_arrows(
    conditions: Conditions, draft: Draft, parents: Mapping[Group, list[Surrogate]]
) -> dict[Group, list[Surrogate]]:
    """The groups in causal order with their parents, once each group has been united with those
    whose arrows into it lack the evidence."""
    parents = dict(parents)
    for cause, effect in list(_unproven(conditions, parents)):
        tail, head = (next(g for g in parents if end in g) for end in (cause, effect))
        if tail is head:
            continue
        draft.notes.append(doubt(cause, effect))
        groups, above = list(parents), {*head, *_ancestors(parents, head)}
        start = groups.index(tail)
        joined = [group for group in groups[start:] if group[0] in above]
        united = tuple(chain(*joined))
        outside = [*{p: None for group in joined for p in parents[group] if p not in united}]
        later = {group: parents[group] for group in groups[start:] if group not in joined}
        parents = {group: parents[group] for group in groups[:start]} | {united: outside} | later
    return parents


def _unproven(
    conditions: Conditions, parents: Mapping[Group, list[Surrogate]]
) -> Iterator[tuple[Surrogate, Surrogate]]:
    own = {member: group for group in parents for member in group}
    for group, causes in parents.items():
        # An arrow that runs beside a directed path has its direction from that path.
        remote = {
            far for cause in causes if cause in own for far in _ancestors(parents, own[cause])
        }
        for cause in causes:
            if cause in remote or cause not in own:
                continue
            held = [p for p in dict.fromkeys([*causes, *parents[own[cause]]]) if p is not cause]
            if not any(is_direct(conditions, cause, member, held) for member in group):
                yield cause, group[0]


def _ancestors(parents: Mapping[Group, list[Surrogate]], group: Group) -> set[Surrogate]:
    """With all the members of each group that holds an ancestor."""
    found = set(parents[group])
    for earlier in reversed(list(parents)):
        if not found.isdisjoint(earlier):
            found.update(earlier, parents[earlier])
    return found
