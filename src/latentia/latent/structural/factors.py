"""The factors that the option `latents` stands for."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from latentia.data.structure import RowStructure
from latentia.data.table import Table
from latentia.graph.knowledge import Knowledge
from latentia.latent.api import find_latents
from latentia.latent.indicators import read_indicators
from latentia.latent.measurement.refine import FOREIGN_LOADING
from latentia.latent.record import MeasuredFactor
from latentia.latent.result import HiddenCauses, Latents
from latentia.latent.structural.reconstruction import direct_links
from latentia.latent.structural.scale_model import ScaleModel, items_of
from latentia.runtime.errors import InputError
from latentia.runtime.names import as_names

# With fewer, a factor's own items cannot show how well they measure it.
LEAST_ITEMS = 3


def named_items(latents: Latents) -> list[str]:
    """The columns that are known to be items before any table is read."""
    if isinstance(latents, HiddenCauses):
        return items_of(list(_factors_of(latents)))
    if isinstance(latents, Mapping):
        return [item for items in latents.values() for item in as_names(items)]
    if isinstance(latents, bool):
        return []
    if isinstance(latents, Sequence) and all(isinstance(each, MeasuredFactor) for each in latents):
        return items_of(latents)
    raise InputError(
        "latents takes True, the result of lt.find_latents, or each factor's items, as in "
        '{"stress": ["s1", "s2", "s3"]}.'
    )


def choose_factors(
    table: Table,
    latents: Latents,
    asked: Collection[str],
    knowledge: Knowledge,
    declared: Collection[str],
    seed: int,
) -> tuple[MeasuredFactor, ...]:
    """Columns that are `asked` about, or that the knowledge sets apart, are no items."""
    table = replace(table, structure=RowStructure())
    types = {name: table.types[table.index(name)] for name in declared if name in table.names}
    apart = {
        *asked,
        *(name for pair in (*knowledge.required, *knowledge.forbidden) for name in pair),
    }
    items = named_items(latents)
    if latents is True:
        return _found(table, apart, knowledge, types, seed)
    assert not isinstance(latents, bool)
    if isinstance(latents, Mapping):
        latents = [
            MeasuredFactor(str(n), dict.fromkeys(as_names(own), 0.0)) for n, own in latents.items()
        ]
    factors = tuple(_factors_of(latents) if isinstance(latents, HiddenCauses) else latents)
    for item, times in Counter(items).items():
        if item in table.left_out and item not in table.names:
            raise InputError(f"The item {item!r} was left out: {table.left_out[item]}.")
        if times > 1:
            raise InputError(f"The item {item!r} is named twice. Name it once.")
    for factor in factors:
        if factor.name in table.names:
            raise InputError(f"The factor {factor.name!r} has the name of a column. Rename one.")
        if len(factor.loadings) < 2:
            raise InputError(
                f"The factor {factor.name!r} has too few items. Give it three or more."
            )
        for item in apart.intersection(factor.loadings):
            raise InputError(
                f"{item!r} is an item of {factor.name}, so it is no variable of its own. Name "
                f"{factor.name} in its place, or take it out of `latents`."
            )
    return _tidied(factors)


def _found(
    table: Table, apart: Collection[str], knowledge: Knowledge, types: Mapping[str, str], seed: int
) -> tuple[MeasuredFactor, ...]:
    """They have the names that `find_latents` gives them in the whole table. But other columns blur
    the clusters, so those come from a second search, among the columns like the items."""

    def search(among: Table) -> list[MeasuredFactor]:
        own = {name: kind for name, kind in types.items() if name in among.names}
        return list(_factors_of(find_latents(among, types=own, seed=seed)))

    first = search(table)
    scales = list(_scales(table, first, apart, knowledge, types))
    levels = dict(zip(table.names, map(len, table.levels), strict=True))
    rated = Counter(levels[n] for n in table.names if table.types[table.index(n)] == "ordinal")
    formats = {levels[item] for item in items_of(scales)}
    formats |= {size for size, columns in rated.items() if columns >= LEAST_ITEMS}
    alike = [name for name in table.names if levels[name] in formats and name not in apart]
    if LEAST_ITEMS <= len(alike) < len(table.names):
        second = list(_scales(table, search(table.select(alike)), apart, knowledge, types))
        scales = max(second, scales, key=lambda each: len(items_of(each)))
    return _without_outsiders(table, _tidied(_named(scales, first, table)), types)


def _named(
    scales: Sequence[MeasuredFactor], first: Sequence[MeasuredFactor], table: Table
) -> list[MeasuredFactor]:
    """Each of the `first` gives its name to the scale that has most of its items."""
    names: dict[int, str] = {}
    shared = {
        (at, old.name): len(scale.loadings.keys() & old.loadings.keys())
        for at, scale in enumerate(scales)
        for old in first
    }
    for at, name in sorted(shared, key=lambda pair: -shared[pair]):
        if shared[at, name] and at not in names and name not in names.values():
            names[at] = name
    taken = {*table.names, *table.left_out, *(old.name for old in first)}
    fresh = (name for name in (f"L{i}" for i in count(1)) if name not in taken)
    named = (replace(scale, name=names.get(at) or next(fresh)) for at, scale in enumerate(scales))
    return sorted(named, key=lambda scale: (len(scale.name), scale.name))


def _factors_of(found: HiddenCauses) -> Iterator[MeasuredFactor]:
    """Those with items of their own. Latents that share theirs are known only up to a mixing."""
    if found.method == "polytree":
        raise InputError('A polytree has no scales. Find the latents by method="gin".')
    mixed = {latent for block in found.blocks for latent in block}
    for name, items in found.latents.items():
        loadings = {item: found.loadings.get(name, {}).get(item, 0.0) for item in items}
        if len(loadings) > 1 and name not in mixed:
            noise = tuple((a, b) for a, b, _ in found.residual_correlations if a in loadings)
            yield MeasuredFactor(name, loadings, found.cross_loadings.get(name, {}), noise)


def _with_items(factor: MeasuredFactor, items: Collection[str]) -> MeasuredFactor:
    return replace(factor, loadings={i: w for i, w in factor.loadings.items() if i in items})


def _tidied(factors: Sequence[MeasuredFactor]) -> tuple[MeasuredFactor, ...]:
    """Without the impurities of columns that are no longer items."""
    items = set(items_of(factors))
    return tuple(
        replace(
            factor,
            cross_loadings={i: w for i, w in factor.cross_loadings.items() if i in items},
            shared_noise=tuple(
                (a, b) for a, b in factor.shared_noise if a in factor.loadings and b in items
            ),
        )
        for factor in factors
    )


def _scales(
    table: Table,
    factors: Sequence[MeasuredFactor],
    apart: Collection[str],
    knowledge: Knowledge,
    declared: Collection[str],
) -> Iterator[MeasuredFactor]:
    """A cause or an effect of a factor can pass for its item. Real items share a format, and were
    answered at one time."""
    if not factors:
        return
    indicators = read_indicators(table.select(items_of(factors)), declared)
    for factor in factors:
        waves = defaultdict(list)
        for at, name in enumerate(indicators.names):
            if name in factor.loadings and name not in apart:
                waves[knowledge.tier_of.get(name)].append(at)
        scales = []
        for wave in waves.values():
            ordinal = indicators.of_one_format([*indicators.ordinal.intersection(wave)] or wave)
            alike = ordinal if len(ordinal) >= LEAST_ITEMS else indicators.of_one_format(wave)
            scales += [[indicators.names[at] for at in alike]] * (len(alike) >= LEAST_ITEMS)
        for at, items in enumerate(sorted(scales, key=len, reverse=True)):
            scale = _with_items(factor, items)
            yield replace(scale, cross_loadings={}) if at else scale


def _without_outsiders(
    table: Table, factors: tuple[MeasuredFactor, ...], declared: Collection[str]
) -> tuple[MeasuredFactor, ...]:
    """Continuous columns have no format to go by, so those go that are weak, impure or linked to
    another column, one from each factor at a time."""
    while factors:
        model = ScaleModel(table, factors, declared)
        factors, links = model.refitted(), direct_links(table, model)
        ordinal = {model.indicators.names[at] for at in model.indicators.ordinal}
        impure = {i for f in factors for pair in (f.cross_loadings, *f.shared_noise) for i in pair}
        gone = set()
        for factor in factors:
            doubts = {
                item: (links.get(item, ("", 0.0))[1], -abs(loading))
                for item, loading in factor.loadings.items()
                if item not in ordinal
                and (item in links or item in impure or abs(loading) < FOREIGN_LOADING)
            }
            if doubts and len(factor.loadings) > LEAST_ITEMS:
                gone.add(max(doubts, key=doubts.__getitem__))
        if not gone:
            break
        factors = _tidied([_with_items(f, f.loadings.keys() - gone) for f in factors])
    return factors


def for_items(names: Iterable[str], factors: Sequence[MeasuredFactor]) -> list[str]:
    """Each item gives way to its factor."""
    owner = {item: factor.name for factor in factors for item in factor.loadings}
    return list(dict.fromkeys(owner.get(name, name) for name in names))


def over_factors(knowledge: Knowledge, factors: Sequence[MeasuredFactor]) -> Knowledge:
    tiers = (for_items(tier, factors) for tier in knowledge.tiers)
    return Knowledge(tiers, knowledge.required, knowledge.forbidden)
