"""A search over factors and the remaining columns together."""

from dataclasses import replace
from typing import Any

from latentia.data.api import as_table, column_names
from latentia.data.source import Types, declared_types
from latentia.data.table import Table
from latentia.discovery.options import Options
from latentia.evidence.independence.registry import TESTS
from latentia.graph.knowledge import OTHERS, Knowledge
from latentia.latent.result import Latents
from latentia.latent.structural.factors import choose_factors, named_items, over_factors
from latentia.latent.structural.reconstruction import totals, with_factors
from latentia.latent.structural.scale_model import ScaleModel
from latentia.runtime.errors import InputError
from latentia.runtime.names import Names, as_names


def read_with_factors(
    data: Any,
    latents: Latents,
    options: Options,
    columns: Names | None,
    exclude: Names | None,
    types: Types,
) -> tuple[Table, Options]:
    """The table with each factor in the place of its items, and the options in its terms."""
    if callable(options.test) or options.algorithm.directs or not TESTS[options.test].scorable:
        raise InputError(
            "Only the covariances of factors are known, so `latents` needs a method and a test "
            "that go by those. Use the default ones."
        )
    if columns is not None:
        columns = list(dict.fromkeys([*as_names(columns), *named_items(latents)]))
    table = as_table(data, columns=columns, exclude=exclude, types=types)
    declared = declared_types(types, column_names(data))
    asked, knowledge = (*options.targets, *options.context), options.knowledge or Knowledge()
    factors = choose_factors(table, latents, asked, knowledge, declared, options.seed)
    if not factors:
        return replace(table, notes=(*table.notes, "No factor was found.")), options
    model = ScaleModel(table, factors, declared)
    scores = totals(table, model)
    for name in scores.keys() & {*asked}:
        raise InputError(f"{name!r} is no variable beside the factors: {scores[name]}.")
    table = table.without(scores)
    knowledge = knowledge.restricted_to({*knowledge.names, OTHERS} - scores.keys())
    known = options.knowledge and over_factors(knowledge, factors)
    return with_factors(table, model), replace(options, knowledge=known, factors=model.refitted())
