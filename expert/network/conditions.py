"""Events over variables, with every name resolved."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from expert.network.arrays import Bools


@dataclass(frozen=True, slots=True)
class Term:
    """The variable is in one of these states."""

    variable: str
    states: frozenset[int]


@dataclass(frozen=True, slots=True)
class Threshold:
    """A number compared with <, <=, > or >=. Only in answers, queries and gates: rules test Terms."""

    variable: str
    operator: str
    value: float


@dataclass(frozen=True, slots=True)
class Not:
    operand: "Condition"


@dataclass(frozen=True, slots=True)
class And:
    operands: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class Or:
    operands: tuple["Condition", ...]


Condition = Term | Threshold | Not | And | Or
ALWAYS = And(())


def state_is(variable: str, state: int) -> Term:
    return Term(variable, frozenset((state,)))


def tests_in(condition: Condition) -> Iterator[Term | Threshold]:
    if isinstance(condition, Term | Threshold):
        yield condition
    else:
        for operand in (condition.operand,) if isinstance(condition, Not) else condition.operands:
            yield from tests_in(operand)


def variables_in(condition: Condition) -> tuple[str, ...]:
    """In order of first mention."""
    if isinstance(condition, Term):  # the usual case
        return (condition.variable,)
    return tuple(dict.fromkeys(test.variable for test in tests_in(condition)))


def holds(condition: Condition, states: Mapping[str, Any]) -> Bools:
    """Whether a condition without thresholds is true, given a state or an array of states for each variable."""
    match condition:
        case Term(variable, allowed):
            return np.isin(states[variable], list(allowed))
        case Not(operand):
            return ~holds(operand, states)
        case And(operands):
            return reduce(np.logical_and, (holds(each, states) for each in operands), np.array(True))
        case Or(operands):
            return reduce(np.logical_or, (holds(each, states) for each in operands), np.array(False))
    raise TypeError(f"{condition} must be turned into a term first")


def truth_table(condition: Condition, sizes: Mapping[str, int]) -> Bools:
    """The condition's truth with one axis for each entry of `sizes`."""
    if isinstance(condition, Term) and condition.variable in sizes:  # the usual case
        true = np.zeros(tuple(sizes.values()), dtype=bool)
        true[tuple(list(condition.states) if name == condition.variable else slice(None) for name in sizes)] = True
        return true
    grid = np.indices(tuple(sizes.values()), sparse=True)
    return np.broadcast_to(holds(condition, dict(zip(sizes, grid, strict=True))), tuple(sizes.values()))
