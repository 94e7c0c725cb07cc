"""Which steps are sure to take only milliseconds. These run on the event loop, since a thread would slow them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from expert.inference.engine import Engine
from expert.network.conditions import Term, tests_in

_REPLIES, _NODES, _ENTRIES, _INFERENCES = 50, 100, 10_000, 50
_TERMS = 4  # in all compound gates and advice together, since these take the inference off the table

_small: WeakKeyDictionary[Engine, bool] = WeakKeyDictionary()


def is_quick(engine: Engine, replies: Sequence[Mapping[str, Any]]) -> bool:
    """Whether a few replies each name one state of a finding, or none, in a model that is a small likelihood table."""
    if engine not in _small:
        _small[engine] = _is_small_table(engine)
    variables = engine.network.variables
    return (
        _small[engine]
        and len(replies) <= _REPLIES
        and all(
            each["name"] in variables and each["value"] in (True, False, None, *variables[each["name"]].states)
            for each in replies
        )
    )


def _is_small_table(engine: Engine) -> bool:
    network = engine.network
    if network.utilities or network.decisions or network.repairs or network.measured or len(network.nodes) > _NODES:
        return False
    entries = sum(math.prod(network.sizes[each] for each in (name, *above)) for name, above in network.arrows.items())
    gates, urgent = set(network.gates.values()), sum(each.urgent for each in network.advice)
    inferences = (1 + len(gates)) * (1 + urgent)  # screening for urgent advice looks behind every gate again
    conditions = [*gates, *(each.condition for each in network.advice)]
    terms = sum(1 for each in conditions if not isinstance(each, Term) for _ in tests_in(each))
    return entries <= _ENTRIES and inferences <= _INFERENCES and terms <= _TERMS and engine.table is not None
