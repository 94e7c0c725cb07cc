"""What the wording of the rules says before any number is fitted: which findings point where, and what is usual."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from expert.compiler.diagnostic.constants import BACKGROUND, BROAD, LEAK, NARROW, SUPPORT, TAPER
from expert.compiler.diagnostic.constraints import Constraint, Context, logit
from expert.compiler.rows import row_of
from expert.network.arrays import Bools, Floats
from expert.network.conditions import And, Condition, Or, Term
from expert.network.logic import canonical, complement, negation


class Clause(NamedTuple):
    """One way to meet a rule: all of these terms. `lift` is the log odds that the rule adds to the conclusion."""

    terms: tuple[Term, ...]
    conclusion: Term
    lift: float
    constraint: Constraint

    @property
    def support(self) -> float:
        """From −1 to 1. What a rule implies fades as its number nears the prior, so that nothing jumps there."""
        return min(max(self.lift / BROAD, -1.0), 1.0)


def clauses_of(constraints: Sequence[Constraint], context: Context) -> list[Clause]:
    """The rules in disjunctive normal form. Of a rule and its ELSE, only the one that raises the conclusion counts."""
    rules = [(each, *context.positive(each.conclusion, each.probability)) for each in constraints]
    rules = [rule for rule in rules if rule[0].role == "overall"]
    stated = {(canonical(each.condition), conclusion): p for each, conclusion, p in rules}
    clauses = []
    for each, conclusion, p in rules:
        opposite = stated.get((canonical(negation(each.condition, context.sizes)), conclusion))
        if opposite is not None and opposite > p:
            continue
        usual = 0.5 if each.relative else context.rate(conclusion) or opposite
        lift = logit(p) - logit(min(max(SUPPORT if usual is None else usual, 1e-12), 1 - 1e-12))
        for terms in _disjuncts(each.condition):
            tested = {
                t for t in terms if t.variable != conclusion.variable and len(t.states) < context.sizes[t.variable]
            }
            clauses.append(
                Clause(tuple(sorted((t for t in tested if t.states), key=context.key)), conclusion, lift, each)
            )
    return sorted(clauses, key=lambda clause: [*map(context.key, clause.terms), context.key(clause.conclusion)])


def _disjuncts(condition: Condition, most: int = 16) -> list[tuple[Term, ...]]:
    """An AND of ORs that would have too many is taken part by part."""
    if isinstance(condition, Term):
        return [(condition,)]
    assert isinstance(condition, And | Or)
    parts = [_disjuncts(part) for part in condition.operands]
    if isinstance(condition, Or) or math.prod(map(len, parts)) > most:
        return [terms for part in parts for terms in part]
    return [tuple(term for terms in choice for term in terms) for choice in product(*parts)]


def bounds(clauses: Sequence[Clause], context: Context) -> list[Constraint]:
    """Monotonicity: each term of a rule that raises its conclusion does so alone, unless a number settles that."""
    known = {clause.constraint for clause in clauses if context.rate(clause.conclusion) is not None}
    stated = {
        (each.constraint.condition, each.conclusion)
        for each in clauses
        if each.constraint in known or each.constraint.relative
    }
    stated |= {(term, each.conclusion) for each in clauses for term in each.terms if each.lift <= 0}
    stated |= {(complement(term, context.sizes), each.conclusion) for each in clauses for term in each.terms}
    sources = defaultdict(list)
    for clause, term in ((c, t) for c in clauses for t in c.terms if (t, c.conclusion) not in stated):
        sources[term, clause.conclusion].append(clause)
    found = []
    for (term, conclusion), own in sources.items():
        prior = context.rate(conclusion) if context.variables[conclusion.variable].kind == "hypothesis" else None
        odds = (1 + SUPPORT) * (prior / (1 - prior) if prior and prior < 1 else 1)
        odds *= min(1, max(each.lift for each in own) / NARROW)  # it fades as its rules' numbers near the prior
        rule = own[-1].constraint.rule
        found.append(Constraint(rule, "bound", term, conclusion, odds / (1 + odds), relative=prior is None))
    return found


def inherited(clauses: Sequence[Clause], context: Context) -> list[Clause]:
    """Carry hypotheses along chains, as clauses from the intermediate conclusions that they imply.

    What suggests volcanic rock also suggests what that alone concludes, igneous rock; and what suggests a carnivore
    suggests a mammal, if a carnivore is concluded from a mammal AND something more.
    """
    steps = [each for each in clauses if context.is_finding(each.conclusion.variable) and each.lift > 0]
    intermediate = {step.conclusion.variable for step in steps}
    implied = defaultdict(list)
    for step in steps:
        if len(step.terms) == 1 and step.constraint.probability >= 0.5:
            implied[step.terms[0]].append(step.conclusion)
        elif len(step.terms) > 1 and not isinstance(step.constraint.condition, Or):
            implied[step.conclusion] += [term for term in step.terms if term.variable in intermediate]
    final = [each for each in clauses if not context.is_finding(each.conclusion.variable) and each.lift > 0]
    found = [each._replace(terms=(term,)) for each in final for term in each.terms]
    seen, direct = {(each.terms[0], each.conclusion) for each in found}, len(found)
    for each in found:  # grows as it goes
        for term in implied.get(each.terms[0], ()):
            if (term, each.conclusion) not in seen:
                seen.add((term, each.conclusion))
                found.append(each._replace(terms=(term,)))
    return found[direct:]


def exceptions(clauses: Sequence[Clause]) -> list[Clause]:
    """If `a` suggests one rival and `a AND b` another, then b counts against the first. These clauses say so."""
    general = defaultdict(list)
    for clause in clauses:
        if clause.lift > 0 and clause.terms:
            general[clause.terms[0], clause.conclusion.variable].append(clause)
    return [
        wider._replace(terms=(extra,), lift=0.0)
        for clause in clauses
        for term in clause.terms
        for wider in general.get((term, clause.conclusion.variable), ())
        if wider.conclusion != clause.conclusion and {*wider.terms} < {*clause.terms}
        for extra in clause.terms
        if extra not in wider.terms
    ]


def by_tested(clauses: Iterable[Clause]) -> dict[str, list[tuple[Term, Clause]]]:
    """For each variable, the terms that test it, each with its clause."""
    testing = defaultdict(list)
    for clause in clauses:
        for term in clause.terms:
            testing[term.variable].append((term, clause))
    return testing


def unusual_states(name: str, tests: Sequence[tuple[Term, Clause]], context: Context) -> Bools:
    """The states that need a cause: "yes", unless only "no" is ever a sign by itself; else those most mentioned."""
    variable, size = context.variables[name], context.sizes[name]
    causal = context.base.causal.get(name, ())
    if size == 2 and name in context.rates and abs(context.rates[name][0] - 0.5) > 0.25:
        return context.rates[name] < 0.5
    if variable.yes is not None:
        signs = {min(term.states) for term, clause in tests if len(clause.terms) == 1 and clause.lift > 0}
        signs |= {min(rule.conclusion.states) for rule in causal if rule.probability > 0.5}
        return np.arange(2) == (signs.pop() if len(signs) == 1 else variable.yes)
    if variable.graded:
        return np.arange(size) > 0
    votes = np.zeros(size)
    for term, clause in tests:
        votes[list(term.states)] += (1 if clause.lift > 0 else SUPPORT) / (1 if variable.scale else len(term.states))
    for rule in causal:
        votes[list(rule.conclusion.states)] += rule.probability
    return votes > votes.min() + 1e-9


def leak_of(name: str, tests: Sequence[tuple[Term, Clause]], unusual: Bools, context: Context) -> Floats:
    """The variable's distribution where nothing that it suggests is true, and no cause of it is present."""
    variable, base, size = context.variables[name], context.base, context.sizes[name]
    if variable.kind != "evidence" and name in context.rates and name not in base.causal:
        return context.rates[name]
    chance = LEAK if any(len(clause.terms) == 1 for _, clause in tests) else BACKGROUND
    if tests and size == 2 and name not in base.causal and not any(unusual[min(term.states)] for term, _ in tests):
        # The rules only ever deny it. In a short rule the denial is the sign; in a long one it may be the usual answer.
        chance = 0.7 if all(len(c.terms) <= 2 and c.lift > 0 for _, c in tests) else 0.5
    if base.default and base.default < 1 and variable.yes is not None and unusual[variable.yes]:
        chance = base.default
    row: Floats = np.where(unusual, chance if size == 2 else min(chance, 1 / size), 0.0)
    if variable.scale:
        steps = np.abs(np.arange(size)[:, None] - np.flatnonzero(~unusual)).min(axis=1)
        row *= TAPER ** np.clip(steps - 1, 0, 10)
    named = {term.states for term, clause in tests if clause.lift > 0 and len(term.states) == 1}
    if name in context.rates:
        row = unusual * context.rates[name] / 2
    elif len(named) == size > 2 and not variable.graded:  # each state is a sign of something, so none is the usual one
        row = np.where(unusual, 1 / size, 0.0)
    row += ~unusual * (1 - row.sum()) / (~unusual).sum()
    return np.array(row_of(variable, base.otherwise[name], row.tolist()).values) if name in base.otherwise else row


class Link(NamedTuple):
    """Where `when` holds and no other link's does, the prior is centred on `row`, with this standard deviation."""

    when: Condition
    row: Floats
    spread: float
    is_stated: bool = False  # a predictive rule gave the row


def toward(states: Iterable[int], strength: float, leak: Floats) -> Floats:
    """The row in which a cause of this strength brings about one of the states, and the leak acts otherwise."""
    inside = np.zeros(len(leak))
    inside[list(states)] = 1
    shares = inside * leak if inside @ leak else inside
    return (1 - strength) * leak + strength * shares / shares.sum()


def combined(rows: Sequence[Floats], leak: Floats, order: Sequence[int]) -> Floats:
    """Several links at once: their noisy-MAX if the states have an order and each adds to the leak; else the mean."""
    if len(rows) < 2:
        return rows[0] if rows else leak
    if order and leak[order[0]] > 0:
        usual = leak[list(order)].cumsum()
        spared = np.array(rows)[:, order].cumsum(axis=1) / usual
        row = np.empty(len(leak))
        row[list(order)] = np.diff(usual * spared.prod(axis=0), prepend=0)
        if spared.max() < 1 + 1e-9 and row.min() > -1e-12:
            return np.where(np.any(rows, axis=0) & (row <= 0) & spared[:, 0].all(), 1e-12, np.maximum(row, 0))
    return np.mean(rows, axis=0)
