"""Tables as functions of the parameters x, which the prior makes independent standard normals.

Every probability is a cell of some row: p = softmax(centre + A x) over that row. A table is an array of cell numbers,
so entries that share a row of parameters share their cells.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from expert.compiler.diagnostic.constants import BROAD, LEAK, NARROW, VAGUE
from expert.compiler.diagnostic.links import Link, combined
from expert.compiler.diagnostic.presentations import ANY, Presentations
from expert.compiler.diagnostic.structure import Family, Structure
from expert.network.arrays import Bools, Floats, Ints
from expert.network.conditions import truth_table
from expert.network.distributions import Distribution, NoisyMax, Table

ZERO, ONE = 0, 1  # the cells of the probabilities 0 and 1
_Features = Sequence[tuple[int, int, float]]  # a state, a parameter, and how much it adds to the state's log odds


class Softmax(NamedTuple):
    """Cells in rows, with A as a list of entries sorted by cell."""

    centres: Floats
    rows: Ints
    cells: Ints
    parameters: Ints
    scales: Floats

    def logs(self, x: Floats) -> Floats:
        """The logarithm of each cell."""
        logits = self.centres + np.bincount(self.cells, self.scales * x[self.parameters], len(self.centres))
        top = np.full(len(logits), -1e300)
        np.maximum.at(top, self.rows, logits)
        logits -= top[self.rows]
        return logits - np.log(np.maximum(np.bincount(self.rows, np.exp(logits)), 1e-300))[self.rows]

    def by_logit(self, logs: Floats, by_log: Floats) -> Floats:
        """A gradient by the cells' logarithms, as one by their logits."""
        return by_log - np.exp(logs) * np.bincount(self.rows, by_log)[self.rows]

    def by_parameter(self, by_logit: Floats, count: int) -> Floats:
        return np.bincount(self.parameters, self.scales * by_logit[self.cells], count).astype(float)

    def restricted(self, used: Ints) -> tuple["Softmax", Ints, Ints]:
        """Only the rows of these cells, renumbered; then the old numbers of its cells and of its parameters."""
        is_kept = np.isin(self.rows, self.rows[used])
        kept, entries = np.flatnonzero(is_kept), is_kept[self.cells]
        old, parameters = np.unique(self.parameters[entries], return_inverse=True)
        rows = np.unique(self.rows[kept], return_inverse=True)[1]
        cells = np.searchsorted(kept, self.cells[entries])
        return Softmax(self.centres[kept], rows, cells, parameters, self.scales[entries]), kept, old


class Cells(NamedTuple):
    """A distribution with cell numbers for probabilities: a table, the links of a noisy-MAX, or presentations.

    A noisy-MAX has an array for each parent and then the leak. Presentations have two, whose product is their table.
    """

    parents: tuple[str, ...]
    arrays: tuple[Ints, ...]
    order: tuple[int, ...] = ()

    def distribution(self, probabilities: Floats) -> Distribution:
        arrays = [probabilities[array] for array in self.arrays]
        if self.order:
            return NoisyMax(self.parents, tuple(arrays[:-1]), arrays[-1], self.order)
        return Table(self.parents, arrays[0] if len(arrays) == 1 else arrays[0] @ arrays[1])


class Parameters:
    """Lays out the cells of every table that is asked for."""

    def __init__(self, structure: Structure) -> None:
        self.structure, self.count = structure, 0
        self._centres, self._rows = [-math.inf, 0.0], [0, 0]
        self._entries: list[tuple[int, int, float]] = []
        self._leaks: dict[str, _Features] = {}
        self.fitted = {name: self._family(family) for name, family in structure.families.items()}
        self.fitted |= {name: self._presentations(each) for name, each in structure.presentations.items()}

    def softmax(self, widening: float) -> Softmax:
        """All cells so far, with each standard deviation multiplied by `widening`."""
        cells, parameters, scales = np.array(self._entries, dtype=float).reshape(-1, 3).T
        return Softmax(
            np.array(self._centres), np.array(self._rows), cells.astype(int), parameters.astype(int), scales * widening
        )

    def constant(self, distribution: Distribution) -> Cells:
        """The cells of a distribution that is not fitted."""
        if isinstance(distribution, Table):
            return Cells(distribution.parents, (self._constant(distribution.values),))
        arrays = tuple(map(self._constant, (*distribution.links, distribution.leak)))
        return Cells(distribution.parents, arrays, distribution.order)

    def _constant(self, values: Floats) -> Ints:
        return np.array([self._row(row) for row in values.reshape(-1, values.shape[-1])]).reshape(values.shape)

    def _row(self, centre: Floats, features: _Features = ()) -> list[int]:
        """New cells, one for each state. The centre need not add to 1."""
        possible = {state: p for state, p in enumerate(centre.tolist()) if p > 0}
        if len(possible) == 1:
            return [ONE if state in possible else ZERO for state in range(len(centre))]
        cells = {state: cell for cell, state in enumerate(possible, len(self._centres))}
        self._centres += map(math.log, possible.values())
        self._rows += [self._rows[-1] + 1] * len(cells)
        self._entries += sorted((cells[state], *entry) for state, *entry in features if state in cells)  # type: ignore[misc]
        return [cells.get(state, ZERO) for state in range(len(centre))]

    def _new(self) -> int:
        self.count += 1
        return self.count - 1

    def _free(self, size: int, spread: float) -> _Features:
        """Parameters under which the log odds of any two states have this standard deviation."""
        if size == 2:
            return [(0, self._new(), spread)]
        return [(state, self._new(), spread / math.sqrt(2)) for state in range(size)]

    def _family(self, family: Family) -> Cells:
        if self.structure.is_wide(family):
            return self._noisy_max(family)
        sizes = {name: self.structure.sizes[name] for name in family.parents}
        size, links, tilts = len(family.leak), family.links, family.tilts
        allowed = self.structure.allowed(family).reshape(-1, size)
        conditions = [link.when for link in links] + [tilt.when for tilt in tilts]
        truths = [truth_table(each, sizes).reshape(-1, 1) for each in conditions]
        distinct, which = _distinct(np.hstack([allowed, *truths]))
        tilting = [self._new() for _ in tilts]
        free: dict[bytes, tuple[Floats, _Features]] = {}
        rows = []
        for row in distinct:
            is_allowed, is_active, is_tilted = row[:size], row[size : size + len(links)], row[size + len(links) :]
            if (key := is_active.tobytes()) not in free:
                free[key] = self._linked(family, [links[i] for i in np.flatnonzero(is_active)])
            centre, features = free[key][0].copy(), list(free[key][1])
            for i in np.flatnonzero(is_tilted):
                centre[list(tilts[i].states)] *= math.exp(tilts[i].centre)
                features += [(state, tilting[i], BROAD) for state in tilts[i].states]
            if is_allowed.any():  # a row with nothing allowed is never reached
                centre = centre * is_allowed if centre @ is_allowed else is_allowed.astype(float)
            rows.append(self._row(centre, features))
        return Cells(tuple(sizes), (np.array(rows)[which].reshape(*sizes.values(), size),))

    def _linked(self, family: Family, links: Sequence[Link]) -> tuple[Floats, _Features]:
        """The centre and the parameters of the row in which just these links act."""
        is_ordered = len(family.leak) == 2 or family.variable.graded
        centre = combined([link.row for link in links], family.leak, _weakest_first(family) if is_ordered else ())
        if len(links) > 1 and all(link.is_stated for link in links):
            return centre, ()
        if spread := max((link.spread for link in links), default=0):
            return centre, self._free(len(centre), spread)
        name = family.variable.name
        return centre, self._leaks.get(name) or self._leaks.setdefault(name, self._free(len(centre), BROAD))

    def _noisy_max(self, family: Family) -> Cells:
        """Each parent has its own effect. If the rules need several causes at once, it is a noisy-AND instead."""
        order, leak, size = _weakest_first(family), family.leak, len(family.leak)
        order = order[::-1] if family.demand > 1 - LEAK else order
        absent = np.eye(size)[order[0]]
        by_parent: dict[str, list[Link]] = {}
        for link in family.links:
            term = self.structure.term(link.when)
            by_parent.setdefault(term.variable, []).append(link._replace(when=term))
        family.parents = sorted(by_parent)
        arrays, is_leak_shared = [], True
        for parent in family.parents:
            links, sizes = by_parent[parent], {parent: self.structure.sizes[parent]}
            distinct, which = _distinct(np.stack([truth_table(link.when, sizes) for link in links], axis=1))
            # A parent that can lower the finding does so by taking away a leak of its own.
            lowering = [link for link in links if link.row[order[0]] > leak[order[0]]]
            has_leak = any(link.spread != NARROW or order != _weakest_first(family) for link in lowering)
            rows = []
            for row in distinct:
                centre, features = self._linked(family, [links[i] for i in np.flatnonzero(row)])
                features = features if row.any() else self._free(size, BROAD)
                if not has_leak:
                    spared = min(float((centre[leak > 0] / leak[leak > 0]).min()), 1 - LEAK)
                    effect = np.maximum(centre - spared * leak, (centre > 0) * LEAK**2) + spared * absent
                    centre = effect if row.any() else absent
                rows.append(self._row(centre, features))
            arrays.append(np.array(rows)[which])
            is_leak_shared &= not has_leak
        shared = self._row(leak if is_leak_shared else absent, self._free(size, BROAD))
        return Cells(tuple(family.parents), (*arrays, np.array(shared)), order)

    def _presentations(self, made: Presentations) -> Cells:
        """First a look-alike that any hypothesis may have, or none; then, if none, one of the hypothesis's own."""
        size, owners = self.structure.sizes[made.conclusion], np.array(made.owners)
        weights = np.array([each.value for each in made.weights])
        weights[list(made.excluded)] = 0
        first, second = np.full((size, size + 1), ZERO), np.full((size + 1, len(owners)), ZERO)
        for owner in range(size):
            own = np.flatnonzero(owners == owner)
            second[owner, own] = self._weighted(weights[own] if weights[own].any() else np.ones(len(own)))
        shared = np.flatnonzero(owners == ANY)
        none, *second[size, shared] = self._weighted(np.append(1.0, weights[shared]))
        first[range(size), range(size)], first[:, size] = none, ONE
        return Cells((made.conclusion,), (first, second))

    def _weighted(self, weights: Floats) -> list[int]:
        return self._row(weights, [(state, self._new(), VAGUE) for state in range(1, len(weights))])


def _weakest_first(family: Family) -> tuple[int, ...]:
    return tuple(np.argsort(family.unusual, kind="stable").tolist())


def _distinct(rows: Bools) -> tuple[Bools, Ints]:
    """The different rows, and which of them each row is."""
    packed = np.ascontiguousarray(np.packbits(rows, axis=1))
    _, first, which = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return rows[first], which
