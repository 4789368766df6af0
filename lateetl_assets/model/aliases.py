"""A dimension's aliases. They are kept as a dimension, so a late alias is just a late member."""

from lateetl_assets.model.base import Mistake
from lateetl_assets.model.change_events import reads_events
from lateetl_assets.model.column import DimensionColumn
from lateetl_assets.model.declarations import Aliases, Dimension, Model
from lateetl_assets.model.dimension_plan import plan_dimension
from lateetl_assets.model.dimension_table import AliasTable, DimensionTable


def plan_aliases(model: Model, dimension: DimensionTable, aliases: Aliases) -> AliasTable:
    key, name = dimension.declared.key, f"aliases_{dimension.name}"
    columns: dict[str, DimensionColumn] = {}
    for side, prefix, headers in (("from", "", aliases.from_), ("to", "to_", aliases.to)):
        if len(headers) != len(key):
            wanted = f"that of {dimension.name} is [{', '.join(key)}]"
            raise Mistake(f"this key has {len(headers)} columns, but {wanted}", "aliases", side)
        for part, header in zip(dimension.key, headers, strict=True):
            columns[prefix + part.name] = DimensionColumn.model_validate({"type": part.type, "from": header})
    if aliases.from_ == aliases.to:
        raise Mistake("from and to name the same columns", "aliases", "to")
    if reads_events(model, aliases.source):
        raise Mistake("an alias is never deleted, so aliases cannot be change events", "aliases", "source")
    if name in model.dimensions:
        raise Mistake(f"they are kept as {name}, but that name is taken", "aliases")
    declared = Dimension(
        source=aliases.source, key=key, columns=columns, ignore_case=dimension.declared.ignore_case
    )
    planned = plan_dimension(model, name, declared, {})
    return AliasTable(name, name, planned.declared, planned.feeds, planned.timezone)
