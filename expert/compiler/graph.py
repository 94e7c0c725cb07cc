"""The arrows that rules and tables draw: where they lead, and whether they go round in a circle."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from expert.compiler.problems import Problems, line_of
from expert.errors import Location
from expert.network.conditions import variables_in
from expert.network.network import Node, Rule

_MOST_CYCLES = 10  # each costs a walk over the whole graph
_MOST_STEPS = 12


Arrows = dict[str, dict[str, Location]]  # each variable's parents, with a line that makes them so


def arrows_of(causal: Mapping[str, Sequence[Rule]], tables: Mapping[str, Node]) -> Arrows:
    arrows: Arrows = {}
    for name, node in tables.items():
        arrows[name] = dict.fromkeys(node.parents, node.rules[0].location if node.rules else node.variable.location)
    for name, rules in causal.items():
        parents = arrows.setdefault(name, {})
        for rule in rules:
            for parent in variables_in(rule.condition):
                parents.setdefault(parent, rule.location)
    return arrows


def reachable(names: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    """The names themselves and all that steps to a neighbour lead to."""
    found = set(names)
    waiting = list(found)
    while waiting:
        fresh = set(neighbours(waiting.pop())) - found
        found |= fresh
        waiting += fresh
    return found


def report_cycles(arrows: Arrows, problems: Problems) -> None:
    arrows = {name: parents for name, parents in arrows.items() if name not in problems.spoilt}
    # Only a variable that has parents can lie on a cycle.
    arrows = {name: {p: place for p, place in parents.items() if p in arrows} for name, parents in arrows.items()}
    for _ in range(_MOST_CYCLES):
        try:
            TopologicalSorter({name: parents for name, parents in arrows.items() if parents}).prepare()
            return
        except CycleError as error:
            cycle: list[str] = error.args[1]
        _report([(arrows[effect][cause], cause, effect) for cause, effect in pairwise(cycle)], problems)
        for name in cycle:
            arrows[name] = {}
    problems.spoilt.update(arrows)


def _report(steps: list[tuple[Location, str, str]], problems: Problems) -> None:
    start = steps.index(min(steps))
    steps = steps[start:] + steps[:start]
    here = steps[0][0]
    listed = [f"`{cause}` leads to `{effect}` ({line_of(place, here)})" for place, cause, effect in steps[:_MOST_STEPS]]
    more = f", and {len(steps) - _MOST_STEPS} more" if len(steps) > _MOST_STEPS else ""
    problems.error(
        f"these rules form a cycle: {', '.join(listed)}{more}. "
        "Remove one of them: a rule in one direction already lets the evidence flow both ways",
        here,
    )
    problems.spoilt.update(effect for _, _, effect in steps)
