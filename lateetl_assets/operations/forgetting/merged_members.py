"""Keys that aliases make one member are one person, so they are forgotten together."""

import logging
import shlex

from lateetl_assets.dimensions.aliases import with_members
from lateetl_assets.operations.forgetting.subjects import Request, requests
from lateetl_assets.warehouse.engine import values
from lateetl_assets.warehouse.opening import Warehouse
from lateetl_assets.warehouse.relations import among, not_among, where
from lateetl_assets.warehouse.sql import select, union_all

log = logging.getLogger(__name__)


def other_keys(request: Request, warehouse: Warehouse) -> list[Request]:
    """The requests for the other keys of the same member."""
    own = (each for each in request.subjects(warehouse.star) if each.dimension.name == request.dimension)
    subjects = next(own, None)
    if not (subjects and (aliases := subjects.dimension.aliases) and subjects.key == aliases.key):
        return []
    member = with_members(aliases, values(aliases.key, subjects.members), aliases.key, aliases.final)
    theirs = among(where(aliases.table, "is_current"), aliases.final, member)
    names = [part.name for part in aliases.key]
    keys = union_all(
        select(dict(zip(names, key, strict=True)), theirs) for key in (aliases.key, aliases.final)
    )
    others = not_among(keys, aliases.key, values(aliases.key, subjects.members))
    return [
        Request.of(subjects.dimension, [*map(str, key)]) for key in sorted({*warehouse.engine.rows(others)})
    ]


def warn_of_later_aliases(warehouse: Warehouse) -> None:
    """An alias can be retracted and an erasure cannot, so a delivery alone never brings one about."""
    known = requests(warehouse.state)
    for request in known:
        for other in (each for each in other_keys(request, warehouse) if each not in known):
            command = shlex.join(["lateetl", "forget", other.dimension, *other.key])
            log.warning("An alias joins a key to a forgotten member. If that is right, run `%s`", command)
