"""The arrows of the fitted network, with the links and the zeros that each variable's table will have."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from expert.compiler.diagnostic.constants import BROAD, NARROW, SIGN, SILENT, TYPICAL
from expert.compiler.diagnostic.constraints import Constraint, Context, by_variable
from expert.compiler.diagnostic.links import (
    Clause,
    Link,
    by_tested,
    clauses_of,
    exceptions,
    inherited,
    leak_of,
    toward,
    unusual_states,
)
from expert.compiler.diagnostic.presentations import Presentations, presentations
from expert.compiler.nodes import reachable
from expert.compiler.rows import row_of
from expert.network.arrays import Bools, Floats
from expert.network.conditions import And, Condition, Or, Term, tests_in, truth_table, variables_in
from expert.network.helpers import Helpers
from expert.network.logic import canonical, complement, conjunction, negation, witness
from expert.network.network import Node
from expert.network.variables import SOMETHING_ELSE, Variable

_FEW_ROWS = 256  # a finding with more is a noisy-MAX, and a hypothesis has its factors below it


class Tilt(NamedTuple):
    """A log-linear term: where `when` holds, it adds to the log odds of these states, by about `centre`."""

    when: Condition
    states: frozenset[int]
    centre: float


@dataclass
class Family:
    """A variable whose table is fitted, and its parents."""

    variable: Variable
    leak: Floats
    unusual: Bools
    parents: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    tilts: list[Tilt] = field(default_factory=list)
    forbidden: list[Condition] = field(default_factory=list)
    demand: float = 0.0  # how many of its causes the rules say are present, given the finding alone


class Leeway(NamedTuple):
    """Assumptions that are given up so that written numbers can hold."""

    loose: frozenset[str] = frozenset()  # the variables whose assumed priors may move
    steps: frozenset[str] = frozenset()  # the hypotheses that are signs of others, and so not independent
    denials: frozenset[Condition] = (
        frozenset()
    )  # the conditions whose denied findings are common without the conclusion
    widening: float = 1.0  # multiplies the standard deviations of the prior


class Structure:
    def __init__(self, constraints: Sequence[Constraint], context: Context, leeway: Leeway) -> None:
        self.context, self.mentions, self.leeway = context, by_variable(constraints), leeway
        loose, steps = leeway.loose, leeway.steps
        self.helpers = Helpers(dict(context.sizes), "fit_part")
        self.sizes = self.helpers.sizes
        self.presentations: dict[str, Presentations] = {}  # by their own name
        self.tested: dict[Hashable, Term] = {}  # the helpers that stand for conditions
        self._helper_nodes: dict[str, Node] = {}
        self._meanings: dict[str, Condition] = {}
        self._parents = {name: node.parents for name, node in context.nodes.items()}
        self._has_children = {parent for parents in self._parents.values() for parent in parents}

        self.clauses = clauses = clauses_of(constraints, context)
        implied = inherited(clauses, context)
        self.tests = by_tested(clauses)
        self.turned = self._turned(clauses, steps)
        movable = {each.conclusion.variable for each in constraints if each.role == "rate"}
        names = (
            (context.variables.keys() - context.nodes.keys()) | movable | {*loose} | {name for name, _ in self.turned}
        )
        self.families = {name: self._family(name) for name in sorted(names)}
        self._add_causes(constraints)
        signs = [c._replace(terms=tuple(t for t in c.terms if self._is_sign(t, c))) for c in clauses]
        self._add_links([clause for clause in signs if clause.terms], [*implied, *exceptions(signs)])
        self._add_denials([clause for clause in signs if clause.constraint.condition in leeway.denials])
        self._add_factors(clauses)
        self._forbid(event for each in constraints if each.certain for event in self._forbidden_by(each))

    def parents(self, name: str) -> Sequence[str]:
        return self.families[name].parents if name in self.families else self._parents[name]

    def node(self, name: str) -> Node:
        """A node that is not fitted."""
        return self.context.nodes.get(name) or self._helper_nodes[name]

    def variable(self, name: str) -> Variable:
        if name in self.families:
            return self.families[name].variable
        return Variable(name, tuple(f"way{i + 1}" for i in range(self.sizes[name])), "helper", hidden=True)

    def above(self, names: Iterable[str]) -> set[str]:
        """The variables that lead to any of these."""
        return reachable({parent for name in names for parent in self.parents(name)}, self.parents)

    def denials(self, constraints: Collection[Constraint]) -> frozenset[Condition]:
        """The conditions with a denial that test a finding which one of these constraints denies."""
        names = {
            term.variable for each in self.clauses if each.constraint in constraints for term in self._denied(each)
        }
        return frozenset(c.constraint.condition for name in names for _, c in self.tests[name] if self._denied(c))

    def _denied(self, clause: Clause) -> list[Term]:
        """The terms of a rule that raises its conclusion, which ask only for a finding's usual states."""
        terms = (term for term in clause.terms if self.context.is_finding(term.variable) and clause.lift > 0)
        return [term for term in terms if not self.families[term.variable].unusual[list(term.states)].any()]

    def is_wide(self, family: Family) -> bool:
        """Whether it has too many parents for a table, and nothing that only a table can hold."""
        sizes = [self.sizes[parent] for parent in family.parents]
        few = max([_FEW_ROWS, *(8 * size for size in sizes)])
        return math.prod(sizes) > few and bool(family.links) and not family.forbidden and not family.tilts

    def term(self, condition: Condition) -> Term:
        """A test of one variable, a helper if need be, that is true exactly when the condition is."""
        if (key := canonical(condition)) not in self.tested:
            made = len(self.helpers.nodes)
            self.tested[key] = term = self.helpers.term(condition)
            for node in self.helpers.nodes[made:]:
                self._parents[node.name], self._meanings[term.variable] = node.parents, condition
                self._helper_nodes[node.name] = node
                self._has_children.update(node.parents)
        return self.tested[key]

    def allowed(self, family: Family) -> Bools:
        """The entries of the family's table that no certainty forbids."""
        sizes = {name: self.sizes[name] for name in (*family.parents, family.variable.name)}
        return ~truth_table(Or(tuple(family.forbidden)), sizes)

    def _family(self, name: str) -> Family:
        unusual = unusual_states(name, self.tests[name], self.context)
        return Family(self.context.variables[name], leak_of(name, self.tests[name], unusual, self.context), unusual)

    def _turned(self, clauses: Sequence[Clause], steps: Collection[str]) -> set[tuple[str, str]]:
        """The factors and hypotheses that hang below a conclusion as findings do, each with that conclusion.

        These are the steps of an inference network, and the factors of a hypothesis that has too many for a table.
        """
        context, causes = self.context, defaultdict[str, set[str]](set)
        for clause in clauses:
            causes[clause.conclusion.variable] |= {
                t.variable for t in clause.terms if not context.is_finding(t.variable)
            }
        crowded = {name for name, own in causes.items() if math.prod(map(self.sizes.__getitem__, own)) > _FEW_ROWS}
        pairs = ((cause, name) for name, own in causes.items() for cause in own if name in crowded or cause in steps)
        return {(cause, name) for cause, name in pairs if context.is_open(cause)}

    def _is_sign(self, term: Term, clause: Clause) -> bool:
        return self.context.is_finding(term.variable) or (term.variable, clause.conclusion.variable) in self.turned

    def _arrow(self, parent: str, family: Family) -> bool:
        """Add an arrow unless it would close a cycle."""
        name = family.variable.name
        if parent not in family.parents:
            if parent == name or (name in self._has_children and name in self.above([parent])):
                return False
            family.parents.append(parent)
            self._has_children.add(parent)
        return True

    def _add_causes(self, constraints: Sequence[Constraint]) -> None:
        rules = defaultdict(list)
        for each in constraints:
            if each.role == "alone":
                rules[each.conclusion.variable, each.scope].append(each.rule)
        for (name, scope), stated in rules.items():
            family = self.families[name]
            row = row_of(family.variable, list(dict.fromkeys(stated)), family.leak.tolist()).values
            family.links.append(Link(scope, np.array(row), BROAD, is_stated=True))
            for parent in sorted(variables_in(scope)):
                self._arrow(parent, family)

    def _add_links(self, clauses: Sequence[Clause], implied: Sequence[Clause]) -> None:
        """A conclusion becomes a parent of each finding in its condition: itself, or through its presentations."""
        signs = _sign_counts(clauses)
        tests, concluded = by_tested([*clauses, *implied]), {clause.conclusion.variable for clause in clauses}
        for name in sorted(tests, key=lambda name: (name not in concluded, name)):
            family = self.families[name]
            own = [(term, clause) for term, clause in tests[name] if self._arrow(clause.conclusion.variable, family)]
            family.links += self._plain_links(family, own, signs, is_step=name in concluded)
            family.demand = self._demand(own)
        self._add_unknown_faults(clauses)
        for name in sorted({clause.conclusion.variable for clause in clauses if len(clause.terms) > 1}):
            self._add_presentations(name, [c for c in clauses if c.conclusion.variable == name], signs)

    def _plain_links(
        self, family: Family, tests: Sequence[tuple[Term, Clause]], signs: Mapping[Term, float], *, is_step: bool
    ) -> Iterator[Link]:
        """What each conclusion usually shows of one finding."""
        stated = [link.when for link in family.links]
        by_conclusion = defaultdict(list)
        for term, clause in tests:
            by_conclusion[clause.conclusion].append((term, clause))
        has_hypotheses = not all(self.context.is_finding(each.variable) for each in by_conclusion)
        for conclusion, own in by_conclusion.items():
            if any(
                isinstance(c, Term) and c.variable == conclusion.variable and conclusion.states <= c.states
                for c in stated
            ):
                continue
            if is_step and has_hypotheses and self.context.is_finding(conclusion.variable):
                yield Link(conclusion, family.leak, BROAD)  # its hypotheses say more than a broader class does
            else:
                yield from _usual(family, conclusion, own, signs[conclusion])

    def _demand(self, tests: Sequence[tuple[Term, Clause]]) -> float:
        gains: dict[str, float] = defaultdict(float)
        for _, clause in tests:
            each, prior = clause.constraint, self.context.rate(clause.conclusion)
            if isinstance(each.condition, Term) and clause.lift > 0 and prior is not None and prior < 1:
                p = self.context.positive(each.conclusion, each.probability)[1]
                gains[clause.conclusion.variable] += (p - prior) / (1 - prior)
        return math.fsum(gains.values())

    def _add_unknown_faults(self, clauses: Sequence[Clause]) -> None:
        """Where no prior is written, or it is listed by name, `(something else)` shows findings as named faults do."""
        for name in sorted({clause.conclusion.variable for clause in clauses}):
            variable = self.context.variables[name]
            is_assumed = all(rate.assumed for rate in self.context.base.rates.get(name, ()))
            is_open = is_assumed or name in self.context.base.open_groups
            if not variable.is_group or SOMETHING_ELSE not in variable.states or not is_open:
                continue
            signs = {c.terms[0].variable for c in clauses if _is_single(c) and c.conclusion.variable == name}
            findings = [self.families[each] for each in sorted(signs) if name in self.families[each].parents]
            unknown = Term(name, frozenset([variable.states.index(SOMETHING_ELSE)]))
            for each in findings:
                if each.unusual.any() and each.variable.name not in self.context.base.otherwise:
                    row = toward(np.flatnonzero(each.unusual), 1 - SILENT ** (2 / len(findings)), each.leak)
                    each.links.append(Link(unknown, row, 0.0))

    def _add_presentations(self, conclusion: str, clauses: Sequence[Clause], signs: Mapping[Term, float]) -> None:
        name = f"{conclusion}_presentation"
        while name in self.sizes:
            name += "_"
        below = {t for each in clauses for t in each.terms if conclusion in self.families[t.variable].parents}
        shown = [each._replace(terms=tuple(term for term in each.terms if term in below)) for each in clauses]
        made = presentations(name, shown, signs, self.context)
        self.presentations[name], self._parents[name] = made, (conclusion,)
        self.sizes.maps[-1][name] = len(made.owners)
        self._has_children.add(name)
        self._hang_findings_on(made)

    def _hang_findings_on(self, made: Presentations) -> None:
        """In a presentation its terms are typical, and every other finding is as usual for its owner."""
        name, conclusion = made.name, made.conclusion
        showing: dict[str, dict[tuple[Term, tuple[Term, ...]], set[int]]] = defaultdict(lambda: defaultdict(set))
        for state, terms in enumerate(made.terms):
            for term in terms:
                showing[term.variable][term, terms].add(state)
        for finding, typical in showing.items():
            family, special = self.families[finding], set().union(*typical.values())
            family.parents[family.parents.index(conclusion)] = name
            for i, link in enumerate(family.links):
                when = self._presented(link.when, family, surely=True)
                if isinstance(when, Term) and when.variable == name and not link.is_stated:
                    when = Term(name, when.states - special)
                family.links[i] = link._replace(when=when)
            for (term, terms), states in typical.items():
                miss = 1 - TYPICAL ** (2 / len(terms))  # so a long presentation is complete as often as a short one
                # A usual state is the rule anyway, so a presentation that names one must be surer still of it.
                row = toward(term.states, 1 - (miss if family.unusual[min(term.states)] else miss**2), family.leak)
                family.links.append(Link(Term(name, frozenset(states)), row, NARROW))

    def _presented(self, condition: Condition, family: Family, *, surely: bool) -> Condition:
        """The condition, with each conclusion that the family sees through its presentations put in their terms."""
        if isinstance(condition, And | Or):
            return type(condition)(tuple(self._presented(part, family, surely=surely) for part in condition.operands))
        assert isinstance(condition, Term)
        for parent in family.parents:
            if parent in self.presentations and self.presentations[parent].conclusion == condition.variable:
                return self.presentations[parent].where(condition, surely=surely)
        return condition

    def _add_denials(self, clauses: Sequence[Clause]) -> None:
        """If `a AND NOT b` rests on its denial, b is typical of the other presentations that show a.

        If the rule has only denials, the finding that rules deny most is typical wherever the conclusion is false.
        """
        common = set()
        for names in ([t.variable for t in each.terms] for each in clauses if self._denied(each) == [*each.terms]):
            votes = {name: sum(1 if t in self._denied(c) else -1 for t, c in self.tests[name]) for name in names}
            common |= {name for name in names if votes[name] == max(votes.values())}
        places: dict[tuple[str, frozenset[Term]], list[Term]] = defaultdict(list)
        for clause in clauses:
            denied = self._denied(clause)
            signs = frozenset(term for term in clause.terms if term not in denied or term.variable in common)
            for term in denied:
                places[term.variable, frozenset() if term.variable in common else signs].append(clause.conclusion)
        for (name, signs), conclusions in places.items():
            family = self.families[name]
            when = [self._presented(complement(each, self.sizes), family, surely=False) for each in conclusions]
            for made in (self.presentations[parent] for parent in family.parents if parent in self.presentations):
                fits = (signs <= {*terms} and all(term.variable != name for term in terms) for terms in made.terms)
                when.append(Term(made.name, frozenset(i for i, yes in enumerate(fits) if yes)))
            if family.unusual.any() and {*variables_in(And(tuple(when)))} <= {*family.parents}:
                row = toward(np.flatnonzero(family.unusual), TYPICAL, family.leak)
                family.links.append(Link(And(tuple(when)), row, BROAD))

    def _add_factors(self, clauses: Sequence[Clause]) -> None:
        """A factor, or another hypothesis, in a condition becomes a parent of the conclusion, and tilts it."""
        tilts: dict[str, dict[tuple[tuple[Term, ...], Term], list[tuple[int, float]]]] = defaultdict(dict)
        for clause in clauses:
            causes = tuple(term for term in clause.terms if not self._is_sign(term, clause))
            share = float(np.clip(clause.lift / max(len(clause.terms), 1), -BROAD, BROAD))
            everywhere = {
                t
                for t in tests_in(clause.constraint.condition)
                if isinstance(t, Term) and not self._is_sign(t, clause) and t.variable != clause.conclusion.variable
            }
            together = tuple(sorted(everywhere, key=self.context.key))  # so an OR of causes has an interaction too
            for terms in {causes, together, *((term,) for term in causes)} if causes else ():
                estimates = tilts[clause.conclusion.variable].setdefault((terms, clause.conclusion), [])
                estimates.append((len(clause.terms), share if len(terms) == 1 else 0.0))
        for name, own in sorted(tilts.items()):
            if name not in self.families or name in self.context.nodes:
                continue
            family = self.families[name]
            for terms, conclusion in sorted(own, key=lambda each: self.context.key(And(each[0]))):
                estimates = own[terms, conclusion]  # the rules with the fewest terms say most about one of them
                centre = float(np.mean([share for count, share in estimates if count == min(estimates)[0]]))
                if all(self._arrow(term.variable, family) for term in terms):
                    family.tilts.append(Tilt(And(terms), conclusion.states, centre))

    def _forbidden_by(self, constraint: Constraint) -> list[Condition]:
        """The events that a probability of 0 or 1 forbids."""
        name, conclusion = constraint.conclusion.variable, constraint.conclusion
        if constraint.role != "overall" and (name not in self.families or self.is_wide(self.families[name])):
            return []  # the prior, a link or the leak holds the zero
        wrong = complement(conclusion, self.sizes) if constraint.probability else conclusion
        is_sure_cause = constraint.role == "alone" and self.context.positive(conclusion, constraint.probability)[1]
        condition = constraint.scope if is_sure_cause else constraint.condition  # other causes cannot undo it
        return [
            conjunction([each, wrong]) for each in (condition.operands if isinstance(condition, Or) else [condition])
        ]

    def _forbid(self, forbidden: Iterable[Condition]) -> None:
        """Make each event a zero in one table. One that has no place is left, and its rule is found not to hold."""
        events, seen = list(forbidden), set()
        for event in events:  # grows as it goes
            if canonical(event) in seen or witness(event, self.sizes) is None:
                continue
            seen.add(canonical(event))
            if (host := self._host(variables_in(event))) and (adopted := self._adopt(host, event)) is not None:
                host.forbidden.append(adopted)
                events += self._dead_ends(host)
                continue
            for part in event.operands if isinstance(event, And) else [event]:
                if isinstance(part, Term) and (made := self.presentations.get(part.variable)):
                    made.excluded |= {state for state in part.states if made.terms[state] or event is part}

    def _host(self, names: Sequence[str]) -> Family | None:
        """The least mentioned of these that can take the others as parents. Hypotheses stay independent."""
        above = self.above(names)
        able = [self.families[name] for name in names if name in self.families and name not in above]
        able = [each for each in able if each.parents or each.variable.kind == "evidence" or len(names) == 1]

        def burden(family: Family) -> tuple[bool, bool, int, list[float], str]:
            name = family.variable.name
            numbers = sorted(each.probability for each in self.mentions[name])
            return family.variable.kind != "evidence", self.is_wide(family), len(numbers), numbers, name

        return min(able, key=burden, default=None)

    def _adopt(self, host: Family, condition: Condition) -> Condition | None:
        """Give the host the parents that it needs to test the condition, and return the condition in their terms."""
        condition, name = self._presented(condition, host, surely=False), host.variable.name
        known = {name, *host.parents}
        if math.prod(self.sizes[each] for each in {*variables_in(condition)} - known) > _FEW_ROWS:
            parts = condition.operands if isinstance(condition, And) else (condition,)
            own = [part for part in parts if name in variables_in(part) or known >= {*variables_in(part)}]
            if rest := sorted((part for part in parts if part not in own), key=variables_in):
                condition = And((*own, self.term(conjunction(rest))))
        new = sorted({*variables_in(condition)} - known)
        if math.prod(self.sizes[each] for each in (*host.parents, *new)) > _FEW_ROWS**2:
            return None
        host.parents += new
        self._has_children.update(new)
        return condition

    def _dead_ends(self, host: Family) -> Iterator[Condition]:
        """Where the host has no state left, it is that combination of its parents that cannot occur."""
        dead = np.asarray(~self.allowed(host).any(axis=-1))
        left = dead.copy()
        while left.any() and host.parents:
            region = [[state] for state in np.argwhere(left)[0].tolist()]
            for axis in reversed(range(dead.ndim)):  # widen it as far as it stays dead
                region[axis] = list(range(dead.shape[axis]))
                others = tuple(each for each in range(dead.ndim) if each != axis)
                region[axis] = np.flatnonzero(dead[np.ix_(*region)].all(axis=others)).tolist()
            left[np.ix_(*region)] = False
            terms = [Term(p, frozenset(s)) for p, s in zip(host.parents, region, strict=True) if len(s) < self.sizes[p]]
            if terms:
                yield conjunction(map(self._meaning, terms))
                yield conjunction(self._meaning(self._owners(term)) for term in terms)

    def _meaning(self, term: Term) -> Condition:
        """A helper's state as the condition that it stands for."""
        if (condition := self._meanings.get(term.variable)) is None:
            return term
        return condition if 0 in term.states else negation(condition, self.sizes)

    def _owners(self, term: Term) -> Term:
        """For a term about presentations, the states of their conclusion that have no other."""
        if (made := self.presentations.get(term.variable)) is None:
            return term
        others = {owner for state, owner in enumerate(made.owners) if state not in term.states}
        return Term(made.conclusion, frozenset(range(self.sizes[made.conclusion])) - others)


def _usual(family: Family, conclusion: Term, tests: Sequence[tuple[Term, Clause]], signs: float) -> Iterator[Link]:
    """What a conclusion with this many signs usually shows of one finding.

    A NOT in a long AND only marks a path, as in a flowchart, so it is left to the rule's presentation.
    """
    strengths: dict[frozenset[int], float] = {}
    supports = [clause.support for _, clause in tests]
    for term, clause in tests:
        strength = (1 + TYPICAL) / 2 if family.variable.hidden else SIGN  # a hidden step is nearly a definition
        if _is_single(clause) and signs:
            strength = max(strength, 1 - SILENT ** (1 / max(signs, 1)))
        if clause.lift > 0 and (len(clause.terms) <= 2 or family.unusual[list(term.states)].any()):
            strengths[term.states] = max(strengths.get(term.states, 0), strength * clause.support)
    if family.variable.scale:  # a further threshold must not make the extreme the usual value
        strengths = {states: value for states, value in strengths.items() if not any(states < s for s in strengths)}
    if strengths:
        row = np.mean([toward(*each, family.leak) for each in strengths.items()], axis=0)
        yield Link(conclusion, row, BROAD if family.variable.hidden else BROAD + (NARROW - BROAD) * max(supports))
    elif against := {term.states for term, clause in tests if clause.lift <= 0}:
        rows = [toward({*range(len(family.leak))} - states, -SIGN * min(supports), family.leak) for states in against]
        yield Link(conclusion, np.mean(rows, axis=0), BROAD)


def _sign_counts(clauses: Sequence[Clause]) -> Mapping[Term, float]:
    """How many single signs each conclusion has. A weak one counts in part."""
    singles = sorted(filter(_is_single, clauses), key=lambda clause: clause.support)
    counts = defaultdict[Term, float](float)
    for (conclusion, _), support in {(each.conclusion, each.terms): each.support for each in singles}.items():
        counts[conclusion] += support
    return counts


def _is_single(clause: Clause) -> bool:
    """Whether one finding is enough for the rule to raise its conclusion."""
    return len(clause.terms) == 1 and clause.lift > 0
