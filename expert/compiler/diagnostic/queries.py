"""Each constraint as a variable elimination over its own variables and their ancestors, recorded for the circuit."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from expert.compiler.diagnostic.parameters import ONE, ZERO, Cells, Parameters
from expert.compiler.diagnostic.presentations import Presentations
from expert.compiler.nodes import reachable
from expert.errors import ExpertError
from expert.inference.contraction.ordering import buckets, greedy_order
from expert.limits import FIT_OPERATIONS
from expert.network.arrays import Bools, Ints
from expert.network.conditions import Condition, Term
from expert.network.distributions import Table
from expert.network.logic import conjuncts

_ANSWER = "\0"  # a variable that says whether the conclusion is true


class TooMuchWork(ExpertError):
    """The rules depend on each other too much to be fitted."""


class Factor(NamedTuple):
    """An array of cells or of a query's nodes. In both, ZERO and ONE stand for themselves."""

    variables: tuple[str, ...]
    nodes: Ints
    level: int = 0


class Step(NamedTuple):
    """New nodes, each a sum of products of earlier ones, or 1 minus such a sum."""

    level: int
    is_complement: bool
    products: Ints  # a column of nodes for each product
    sums: Ints  # the node that each product adds to


class Query:
    """Nodes that are inputs from cells, and the steps that lead from them to the answer."""

    def __init__(self, fitted: set[str]) -> None:
        self.fitted = fitted  # the variables whose parameters it depends on
        self.size = 2
        self.inputs: list[tuple[int, Ints]] = []  # a first node, and the cells of the nodes from there on
        self.steps: list[Step] = []
        self.answer = np.array([ZERO, ZERO])  # P(conclusion, condition) and P(NOT conclusion, condition)

    def read(self, cells: Ints) -> Ints:
        """An input node for each cell."""
        distinct = np.array(sorted({ZERO, ONE, *cells[cells > ONE].tolist()}))
        self.inputs.append((self.size, distinct[2:]))
        nodes = np.arange(self.size - 2, self.size + len(distinct) - 2)
        nodes[:2], self.size = (ZERO, ONE), self.size + len(distinct) - 2
        return nodes[np.searchsorted(distinct, cells)]

    def add(self, level: int, products: Ints, counts: Ints, *, is_complement: bool = False) -> Ints:
        """A node for each run of this many products."""
        flat = counts.ravel()
        filled = flat.nonzero()[0]
        sums = np.full(len(flat), ONE if is_complement else ZERO)
        sums[filled] = np.arange(self.size, self.size + len(filled))
        self.size += len(filled)
        self.steps.append(Step(level, is_complement, products, sums.repeat(flat)))
        return sums.reshape(counts.shape)


class Queries:
    """`priors` holds the variables whose marginals are known, whatever their parents are."""

    def __init__(self, parameters: Parameters, priors: Mapping[str, Table]) -> None:
        self.parameters, self.structure, self.priors = parameters, parameters.structure, priors
        self.constants: dict[str, Cells] = {}
        self._special: dict[tuple[str, str], Bools] = {}
        self._above = cache(lambda name: self.structure.above([name]))
        self._plans: dict[tuple[object, ...], list[tuple[list[int], list[int]]]] = {}

    def of(self, condition: Condition, conclusion: Term, *, is_prior: bool = False) -> Query:
        given: dict[str, frozenset[int]] = {}
        for term in map(self.structure.term, conjuncts(condition)):
            given[term.variable] = given.get(term.variable, term.states) & term.states
        names, roots = self._relevant({*given, conclusion.variable}, conclusion.variable if is_prior else "")
        cells = {name: self._cells(name, name in roots) for name in sorted(names)}
        query = Query((names - roots) & self.parameters.fitted.keys())
        if not all(given.values()):
            return query
        kept = {name: sorted(states) for name, states in given.items()}
        factors = self._folded(query, cells, {*given, conclusion.variable})
        for name in [name for name in cells if name in self.structure.presentations]:
            factors += self._lumped(query, self.structure.presentations[name], cells, kept)
        factors = [_sliced(factor, kept) for factor in factors]
        for factor in (_sliced(factor, kept) for name, own in cells.items() for factor in _factors(name, own)):
            factors.append(Factor(factor.variables, query.read(factor.nodes)))
        is_true = np.zeros(self.structure.sizes[conclusion.variable], dtype=bool)
        is_true[list(conclusion.states)] = True
        answer = np.where(is_true[:, None], [ONE, ZERO], [ZERO, ONE])
        query.answer = self._eliminated(
            query, [*factors, _sliced(Factor((conclusion.variable, _ANSWER), answer), kept)]
        )
        return query

    def _relevant(self, names: set[str], checked: str) -> tuple[set[str], set[str]]:
        """The variables and their ancestors; and those with a known marginal above which nothing else matters."""
        parents, passed = self.structure.parents, {checked}

        def needed(name: str) -> Sequence[str]:
            return () if name in self.priors and name not in passed else parents(name)

        while True:
            found = reachable(names, needed)
            roots = {name for name in found if name in self.priors and name not in passed}
            above = {name: self._above(name) for name in filter(parents, roots)}
            entangled = {name for name, own in above.items() if not own.isdisjoint(found)} or {
                name for name in above for other in above if other != name and not above[name].isdisjoint(above[other])
            }
            if not entangled:
                return found, roots
            passed |= entangled

    def _cells(self, name: str, is_root: bool) -> Cells:
        if not is_root and name in self.parameters.fitted:
            return self.parameters.fitted[name]
        if name not in self.constants:
            known = self.priors.get(name) or self.structure.node(name).distribution
            self.constants[name] = self.parameters.constant(known)
        return self.constants[name]

    def _folded(self, query: Query, cells: dict[str, Cells], asked: set[str]) -> list[Factor]:
        """Take each noisy-OR out of `cells`, with the causes that nothing else depends on folded into its leak.

        The leak then stays quiet with the probability Π Σ P(cause) P(no effect | cause), as in Quickscore.
        """
        wide = [name for name, own in cells.items() if len(own.order) == 2]
        children = Counter(parent for own in cells.values() for parent in own.parents) if wide else Counter()
        factors = []
        for name in wide:
            parents, (*links, leak), order = cells[name]
            is_idle = [children[p] == 1 and p not in asked and p in cells and not cells[p].parents for p in parents]
            idle = [
                (parent, link[:, order[0]]) for parent, link, yes in zip(parents, links, is_idle, strict=True) if yes
            ]
            if len(idle) < 2 or leak[order[0]] == ZERO:
                continue
            pairs = np.array(
                [np.concatenate([cells[p].arrays[0] for p, _ in idle]), np.concatenate([q for _, q in idle])]
            )
            is_possible = (pairs != ZERO).all(axis=0)
            counts = np.add.reduceat(is_possible, np.cumsum([0, *(len(quiet) for _, quiet in idle[:-1])]), dtype=int)
            if not counts.all() or (pairs[1] <= ONE).all():
                continue
            each = query.add(1, query.read(pairs[:, is_possible]), counts)
            product, one = np.append(each, query.read(leak[list(order[:1])]))[:, None], np.ones(1, dtype=int)
            either = np.empty(2, dtype=int)
            either[list(order)] = *query.add(2, product, one), *query.add(2, product, one, is_complement=True)
            rest = [(parent, link) for parent, link, yes in zip(parents, links, is_idle, strict=True) if not yes]
            arrays = (*(query.read(link) for _, link in rest), either)
            factors += [f._replace(level=2) for f in _factors(name, Cells(tuple(p for p, _ in rest), arrays, order))]
            for folded in (name, *(parent for parent, _ in idle)):
                del cells[folded]
        return factors

    def _lumped(
        self, query: Query, made: Presentations, cells: dict[str, Cells], kept: dict[str, list[int]]
    ) -> list[Factor]:
        """Take the presentations out of `cells`. Those that this query cannot tell from a plain one are added to it."""
        if made.excluded:
            return []
        first, second = cells.pop(made.name).arrays
        is_kept = np.zeros(len(made.owners), dtype=bool)
        is_kept[made.plain] = True
        for name in query.fitted | cells.keys():
            own = cells.get(name) or self.parameters.fitted[name]
            if made.name in own.parents:
                is_kept |= self._special_states(name, own, made)
        states = is_kept.nonzero()[0]
        kept[made.name] = states.tolist()
        # Each plain presentation has what the others of its owner leave. The last column is "no look-alike".
        owners = np.arange(len(made.plain))
        others = np.zeros((len(second), len(states) + 1), dtype=int)
        others[:, :-1], others[-1, -1] = second[:, states], first[0, 0]
        others[owners, owners] = ZERO
        nodes = query.read(others)
        is_input = nodes[owners] != ZERO
        rest = query.add(0, nodes[owners][is_input][None], is_input.sum(axis=1), is_complement=True)
        nodes[owners, owners] = rest
        between = f"{made.name}\0"
        return [
            Factor((made.conclusion, between), np.where(first > ONE, nodes[-1, -1], first)),
            Factor((between, made.name), nodes[:, :-1]),
        ]

    def _special_states(self, name: str, cells: Cells, made: Presentations) -> Bools:
        """The presentations under which a child differs from how it is under their owner's plain one."""
        if (name, made.name) not in self._special:
            axis = cells.parents.index(made.name)
            rows = cells.arrays[axis] if cells.order else np.moveaxis(cells.arrays[0], axis, 0)
            rows = rows.reshape(len(rows), -1)
            self._special[name, made.name] = (rows != rows[np.array(made.plain)[made.owners]]).any(axis=1)
        return self._special[name, made.name]

    def _eliminated(self, query: Query, factors: list[Factor]) -> Ints:
        """Sum out every variable but the answer. Products with a zero in them are left out."""
        numbers = {_ANSWER: 0}
        scopes = [tuple(numbers.setdefault(name, len(numbers)) for name in each.variables) for each in factors]
        sizes = {
            v: size
            for scope, f in zip(scopes, factors, strict=True)
            for v, size in zip(scope, f.nodes.shape, strict=True)
        }
        arrays, levels = [each.nodes for each in factors], [each.level for each in factors]
        for axes, members in self._plan(scopes, sizes):
            shape = [sizes.get(v, 1) for v in axes]
            products = np.empty((len(members), *shape), dtype=int)
            for row, member in zip(products, members, strict=True):
                scope = scopes[member]
                turned = arrays[member].transpose([scope.index(v) for v in axes if v in scope])
                row[...] = turned.reshape([sizes[v] if v in scope else 1 for v in axes])
            is_possible = products.all(axis=0)
            levels.append(1 + max(levels[member] for member in members))
            arrays.append(query.add(levels[-1], products[:, is_possible], np.asarray(is_possible.sum(axis=-1))))
            scopes.append(tuple(axes[:-1]))
        return arrays[-1]

    def _plan(self, scopes: list[tuple[int, ...]], sizes: dict[int, int]) -> list[tuple[list[int], list[int]]]:
        """For each step its axes, with the one to sum out last, and its factors. Queries of one shape share a plan."""
        key = (*scopes, *(size.bit_length() for size in sizes.values()))
        if key not in self._plans:
            named = {str(v): size for v, size in sizes.items()}
            order = greedy_order([[*map(str, scope)] for scope in scopes], named, [named.keys() - {"0"}])
            if order.widest > FIT_OPERATIONS / 4:
                raise TooMuchWork
            *steps, (_, last) = buckets(scopes, [*map(int, order.variables)])
            self._plans[key] = [([*clique[1:], clique[0]], members) for clique, members in steps]
            if len(last) > 1:
                self._plans[key].append(([0, -1], last))
        return self._plans[key]


def _sliced(factor: Factor, kept: Mapping[str, Sequence[int]]) -> Factor:
    """What is left of a factor when these variables keep only these states."""
    nodes = factor.nodes
    for axis, name in enumerate(factor.variables):
        nodes = nodes.take(kept[name], axis) if name in kept and nodes.shape[axis] != len(kept[name]) else nodes
    variables = tuple(name for name, size in zip(factor.variables, nodes.shape, strict=True) if size != 1)
    return Factor(variables, nodes.squeeze(), factor.level)


def _factors(name: str, cells: Cells) -> list[Factor]:
    if len(cells.arrays) == 1:
        return [Factor((*cells.parents, name), cells.arrays[0])]
    if not cells.order:
        return [Factor((*cells.parents, f"{name}\0"), cells.arrays[0]), Factor((f"{name}\0", name), cells.arrays[1])]
    # A noisy-MAX is a balanced tree of maxima over its effects.
    effects = [f"{name}\0{i}" for i in range(len(cells.arrays))]
    scopes = [*zip(cells.parents, effects, strict=False), (effects[-1],)]
    factors = [Factor(scope, array) for scope, array in zip(scopes, cells.arrays, strict=True)]
    ranks = np.argsort(cells.order)
    maximum = np.where(np.maximum(ranks[:, None, None], ranks[:, None]) == ranks, ONE, ZERO)
    for i in range(0, 2 * len(cells.parents), 2):
        effects.append(name if i == 2 * len(cells.parents) - 2 else f"{name}\0{len(effects)}")
        factors.append(Factor((effects[i], effects[i + 1], effects[-1]), maximum))
    return factors
