"""From unnormalised totals to probabilities, with no true probability rounded down to 0."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np

from expert.errors import ImpossibleEvidence
from expert.network.arrays import Floats, log_sum

SMALLEST = 5e-324  # stands for a probability that is above 0 but below what a float can hold


def exponentials(logs: Floats) -> Floats:
    return np.maximum(np.exp(logs), SMALLEST, where=logs > -np.inf, out=np.zeros(np.shape(logs)))


def unlogged(logarithm: float) -> float:
    """exp, but 0 only for −inf."""
    return float(exponentials(np.array(logarithm)))


def normalised(logs: Floats) -> tuple[Floats, float]:
    """The distribution in proportion to exp(logs), and the log of their total."""
    total = float(log_sum(logs))
    if total == -np.inf:
        raise ImpossibleEvidence
    return exponentials(logs - total), total


def normalised_cases(logs: Floats) -> tuple[Floats, Floats]:
    """As `normalised`, for each column. An impossible one is all zeros."""
    totals = log_sum(logs, axis=0)
    return exponentials(logs - np.where(totals > -np.inf, totals, 0.0)), totals


class Layout:
    """Where each variable's states lie when they stand end to end."""

    def __init__(self, names: Sequence[str], sizes: Mapping[str, int]) -> None:
        lengths = [sizes[name] for name in names]
        *starts, self.length = accumulate(lengths, initial=0)
        self.places = {name: slice(start, start + sizes[name]) for name, start in zip(names, starts, strict=True)}
        self.starts = np.array(starts, dtype=int)
        self.owners = np.repeat(np.arange(len(names)), lengths)

    def filled(self, vectors: Mapping[str, Floats]) -> Floats:
        """The vectors in their places, with 0 elsewhere."""
        flat = np.zeros(self.length)
        for name, vector in vectors.items():
            flat[self.places[name]] = vector
        return flat

    def marginals(self, totals: Floats, in_logs: bool) -> tuple["Packed", float]:
        """Each variable's totals normalised, and the log of what they added to."""
        if in_logs:
            top = normalised(totals[: len(self.owners) if len(self.starts) < 2 else self.starts[1]])[1]
            totals = exponentials(totals - top)
        sums = np.add.reduceat(totals, self.starts)
        if not sums[0]:
            raise ImpossibleEvidence
        return Packed(totals / sums[self.owners], self), top if in_logs else float(np.log(sums[0]))


class Packed(Mapping[str, Floats]):
    """One array read as a mapping from each variable to its rows."""

    def __init__(self, values: Floats, layout: Layout) -> None:
        self.flat, self.places = values, layout.places

    def __getitem__(self, name: str) -> Floats:
        return self.flat[self.places[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)
