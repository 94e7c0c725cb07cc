"""The ways in which a conclusion can present, and the weight that each has before the numbers are fitted."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from expert.compiler.diagnostic.constants import LOOKALIKE, PRESENTATION
from expert.compiler.diagnostic.constraints import Context
from expert.compiler.diagnostic.links import Clause
from expert.network.conditions import Term

ANY = -1  # the owner of a presentation that may occur under every hypothesis of a group
_Key = tuple[int, tuple[Term, ...]]  # a presentation's owner and terms


class Weight(NamedTuple):
    value: float
    source: Clause | None = None  # the rule whose number sets it
    slope: float = 0.0  # the derivative of its logarithm by that rule's lift


@dataclass
class Presentations:
    """A hidden variable below a conclusion, whose states are the ways in which that can present."""

    name: str
    conclusion: str
    owners: list[int]  # for each presentation, the state of the conclusion that has it, or ANY
    weights: list[Weight]
    terms: list[tuple[Term, ...]]
    excluded: set[int] = field(default_factory=set)  # by certainties

    @cached_property
    def plain(self) -> list[int]:
        """The presentations with no terms, which come first: one for each owner, with that of ANY last."""
        return list(range(len(self._owned)))

    def where(self, term: Term, *, surely: bool) -> Term:
        """The presentations in which a term about the conclusion is surely true, or may be."""
        owners = term.states if surely else term.states | {ANY}
        return Term(self.name, frozenset().union(*(self._owned.get(owner, ()) for owner in owners)))

    @cached_property
    def _owned(self) -> dict[int, list[int]]:
        owned = defaultdict(list)
        for state, owner in enumerate(self.owners):
            owned[owner].append(state)
        return owned


def presentations(name: str, clauses: Sequence[Clause], signs: Mapping[Term, float], context: Context) -> Presentations:
    """Each state of the clauses' conclusion has a plain presentation. Each AND adds one, and a look-alike."""
    conclusion = clauses[0].conclusion.variable
    size = context.sizes[conclusion]
    found: dict[_Key, Weight] = {(state, ()): Weight(1.0) for state in range(size)}
    found |= {(ANY, ()): Weight(LOOKALIKE**2)} if size > 2 else {}
    own, alike, rests = (defaultdict[_Key, list[Weight]](list) for _ in range(3))

    def rival(clause: Clause) -> int:
        return ANY if size > 2 else 1 - min(clause.conclusion.states)

    for clause in (each for each in clauses if len(each.terms) > 1):
        # Even a rule below the prior has a presentation, or other rules could push it lower than it may be.
        even, lift = (1 + math.tanh(clause.lift / 2)) / 2, max(clause.lift, 0)  # its number, were the prior 0.5
        weight = Weight(PRESENTATION * even**3 / (1 + signs[clause.conclusion]) ** 2, clause, 3 * (1 - even))
        for state in sorted(clause.conclusion.states) if weight.value else ():
            own[state, clause.terms].append(weight)
        if not clause.constraint.certain:
            weight = Weight(LOOKALIKE / (1 + lift**2), clause, -2 * lift / (1 + lift**2))
            alike[rival(clause), clause.terms].append(weight)
    for clause in _remainders(clauses, context):
        share = LOOKALIKE / (1 + signs[clause.conclusion]) ** 2
        for state in sorted(clause.conclusion.states):
            rests[state, clause.terms].append(Weight(share * PRESENTATION / 2**3))
        rests[rival(clause), clause.terms].append(Weight(share * LOOKALIKE))
    for kind, chosen in ((rests, max), (alike, min), (own, max)):  # a later kind replaces an earlier one
        found |= {key: chosen(weights, key=lambda each: each.value) for key, weights in kind.items()}
    return Presentations(name, conclusion, [o for o, _ in found], [*found.values()], [terms for _, terms in found])


def _remainders(clauses: Sequence[Clause], context: Context) -> Iterator[Clause]:
    """Rules on `a`, `a AND b` and `a AND c` leave a remainder, `a AND NOT b AND NOT c`, whose number they imply.

    It has rare presentations of its own. Without them the fit strains distant tables to reach that number.
    """
    left = defaultdict[tuple[Term, ...], dict[str, frozenset[int]]](dict)
    for terms in {each.terms for each in clauses if len(each.terms) > 1}:
        for extra in terms:
            name = extra.variable
            others = left[tuple(term for term in terms if term.variable != name)]
            others[name] = others.get(name, frozenset(range(context.sizes[name]))) - extra.states
    for clause in clauses:
        denials = [Term(name, states) for name, states in left[clause.terms].items() if states]
        if denials and clause.terms and not clause.constraint.certain:
            yield clause._replace(terms=tuple(sorted((*clause.terms, *denials), key=context.key)))
