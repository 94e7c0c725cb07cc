"""The log odds of all constraints and their Jacobian, from one arithmetic circuit.

The recorded queries run together, level by level, in logarithms. No two share a node, so one backward pass gives
every row of the Jacobian.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from expert.compiler.diagnostic.parameters import Softmax
from expert.compiler.diagnostic.queries import Query
from expert.compiler.diagnostic.solver import LARGE, Jacobian
from expert.network.arrays import Floats, Ints

_LONG_ROW = 16  # parameters in a row of a table; a longer or much-read row's normaliser would fill the sparse Jacobian


class _Layer(NamedTuple):
    is_complement: bool
    products: Ints
    sums: Ints  # the nodes that it computes
    owners: Ints  # for each product, which of those it adds to


class Circuit:
    """Row i of the result is a signed sum of log odds: `terms` holds (i, sign, query)."""

    def __init__(self, terms: Sequence[tuple[int, int, Query]], softmax: Softmax) -> None:
        rows, signs, queries = zip(*terms, strict=True)
        self.rows, self.signs, self.count = np.array(rows), np.array(signs), max(rows) + 1
        *offsets, self.size = np.cumsum([0, *(query.size for query in queries)]).tolist()
        placed = list(zip(queries, offsets, strict=True))
        self.answers, self.layers = np.array([query.answer + offset for query, offset in placed]), _layers(placed)
        read = [(first + offset, cells) for query, offset in placed for first, cells in query.inputs]
        self.inputs = _ranges(np.array([first for first, _ in read]), np.array([len(cells) for _, cells in read]))
        self.input_rows = self.rows[np.searchsorted(offsets, self.inputs, side="right") - 1]
        cells = np.concatenate([cells for _, cells in read])
        self.softmax, self.cells, self.parameters = softmax.restricted(cells)
        self.input_cells = np.searchsorted(self.cells, cells)

        # d log p / dx is the cell's own row of A, less the mean of A over its row of the table.
        entry_rows, read_rows = self.softmax.rows[self.softmax.cells], self.softmax.rows[self.input_cells]
        lengths, reads = (np.bincount(each, minlength=len(self.cells)) for each in (entry_rows, read_rows))
        is_long = (lengths > _LONG_ROW) | ((lengths > 1) & (reads > max(self.count, LARGE) / 4))
        self._own, self._own_entries = _joined(self.input_cells, self.softmax.cells)
        self._short, self._short_entries = _joined(np.where(is_long[read_rows], len(is_long), read_rows), entry_rows)
        entries = np.append(self._own_entries, self._short_entries)
        places = self.input_rows[np.append(self._own, self._short)], self.softmax.parameters[entries]
        self._sparse = _matrix(*places, (self.count, len(self.parameters)), is_sparse=self.count >= LARGE)
        self._long, self._long_entries = np.flatnonzero(is_long[read_rows]), np.flatnonzero(is_long[entry_rows])
        ranks, rank = np.cumsum(is_long) - 1, int(is_long.sum())
        self._left = _matrix(self.input_rows[self._long], ranks[read_rows[self._long]], (self.count, rank))
        places = ranks[entry_rows[self._long_entries]], self.softmax.parameters[self._long_entries]
        self._right = _matrix(*places, (rank, len(self.parameters)))

    def run(self, x: Floats) -> tuple[Floats, Callable[[], Jacobian]]:
        """The log odds, and a function that gives their Jacobian by x."""
        logs = self.softmax.logs(x)
        odds, backward = self.at(logs)

        def jacobian() -> Jacobian:
            by_input, scales = backward(), self.softmax.scales
            means = -scales * np.exp(logs[self.softmax.cells])
            own = by_input[self._own] * scales[self._own_entries]
            sparse = self._sparse(np.append(own, by_input[self._short] * means[self._short_entries]))
            return Jacobian(sparse, self._left(by_input[self._long]), self._right(means[self._long_entries]))

        return odds, jacobian

    def by_log(self, by_input: Floats, weights: Floats) -> Floats:
        """The gradient of a weighted sum of the rows by the logarithm of each cell."""
        return np.bincount(self.input_cells, by_input * weights[self.input_rows], len(self.cells)).astype(float)

    def at(self, logs: Floats) -> tuple[Floats, Callable[[], Floats]]:
        """The log odds, and a function that gives the derivative of its own row by each input."""
        values = np.zeros(self.size)
        values[self.inputs] = logs[self.input_cells]
        shares = []
        for layer in self.layers:
            products, top = values.take(layer.products).sum(axis=0), np.zeros(len(layer.sums))
            if layer.is_complement or products.min() < -600:  # otherwise nothing underflows or loses digits
                top[:] = -np.inf
                np.maximum.at(top, layer.owners, products)
                products -= top[layer.owners]
            total: Any = np.bincount(layer.owners, np.exp(products, out=products))
            logged = top + np.log(total)
            if layer.is_complement:
                rest = np.maximum(-np.expm1(logged), 1e-16)
                logged, total = np.log(rest), -rest / np.maximum(np.exp(top), 1e-300)
            values[layer.sums] = logged
            shares.append((products, total))

        def backward() -> Floats:
            adjoints = np.zeros(self.size)
            adjoints[self.answers] = np.outer(self.signs, [1, -1])
            for layer, (products, total) in zip(self.layers[::-1], shares[::-1], strict=True):
                flow = products * (adjoints[layer.sums] / total)[layer.owners]
                np.add.at(adjoints, layer.products.ravel(), np.tile(flow, len(layer.products)))
            return adjoints[self.inputs]

        return np.bincount(self.rows, self.signs * (values[self.answers] @ [1, -1])).astype(float), backward


def _layers(queries: Iterable[tuple[Query, int]]) -> list[_Layer]:
    """The steps of all queries, joined where they have the same level and as many factors."""
    steps = defaultdict(list)
    for query, offset in queries:
        for step in query.steps:
            if len(step.sums):
                steps[step.level, step.is_complement, len(step.products)].append((step.products, step.sums, offset))
    layers = []
    for (_, is_complement, _), joined in sorted(steps.items()):
        products, sums, offsets = zip(*joined, strict=True)
        shift = np.repeat(offsets, [*map(len, sums)])
        nodes = np.concatenate(sums) + shift
        is_first = np.diff(nodes, prepend=-1) != 0
        factors = np.ascontiguousarray(np.concatenate(products, axis=1) + shift)  # so that its rows add up quickly
        layers.append(_Layer(is_complement, factors, nodes[is_first], is_first.cumsum() - 1))
    return layers


def _matrix(rows: Ints, columns: Ints, shape: tuple[int, int], *, is_sparse: bool = False) -> Callable[[Floats], Any]:
    """A function that gives the matrix in which values are added at these places."""
    places = rows * shape[1] + columns
    if not is_sparse:
        return lambda values: np.bincount(places, values, shape[0] * shape[1]).reshape(shape)
    from scipy.sparse import csr_array

    distinct, which = np.unique(places, return_inverse=True)
    pattern = distinct % shape[1], np.searchsorted(distinct, np.arange(shape[0] + 1) * shape[1])
    return lambda values: csr_array((np.bincount(which, values), *pattern), shape)


def _joined(keys: Ints, sorted_keys: Ints) -> tuple[Ints, Ints]:
    """The positions of every pair of equal keys, one from each array."""
    bounds = np.searchsorted(sorted_keys, np.arange(keys.max(initial=0) + 2))
    counts = np.diff(bounds)[keys]
    return np.repeat(np.arange(len(keys)), counts), _ranges(bounds[keys], counts)


def _ranges(starts: Ints, counts: Ints) -> Ints:
    return np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
