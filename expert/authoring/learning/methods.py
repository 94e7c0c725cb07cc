"""The ways to learn likelihoods, and the tables that each gives."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from expert.authoring.learning.layout import Layout
from expert.authoring.learning.links import Link
from expert.authoring.learning.weights import blended, counted, trained
from expert.network.arrays import Floats
from expert.network.distributions import Table
from expert.network.network import Node

_SMALLEST = 1e-6


class Method(NamedTuple):
    """`strengths` run from cautious to bold, and `account` has a place for the one used."""

    log_likelihoods: Callable[[Layout, float], Floats]
    strengths: tuple[float, ...]
    account: str
    untuned: float = 1.0  # the strength for too few cases to cross-validate
    is_linked: bool = False

    def links(self, layout: Layout) -> Mapping[int, Link]:
        return layout.links if self.is_linked else {}

    def nodes(self, layout: Layout, strength: float) -> dict[str, Node]:
        """A table for each finding that has no density."""
        likelihoods = np.maximum(np.exp(self.log_likelihoods(layout, strength)), _SMALLEST)
        cause, links, nodes = layout.hypothesis.name, self.links(layout), {}
        for i, values in enumerate(layout.by_finding(likelihoods / layout.totals(likelihoods))):
            table = Table((cause,), values)
            if link := links.get(i):
                table = Table((cause, layout.variables[link.parent].name), link.table(values))
            nodes[layout.variables[i].name] = Node(layout.variables[i], table)
        return nodes


# The plainest first, since it wins a tie.
METHODS = {
    "counted": Method(
        counted,
        (1.0, 0.3, 0.1, 0.03, 0.01),  # more would drown a hypothesis that has few cases
        "The likelihoods are the counts, smoothed (imagined cases a state: {:g}).",
    ),
    "trained": Method(
        trained,
        (3.0, 1.0, 0.3, 0.1, 0.03),
        "The likelihoods are trained to work together (restraint {:g}), so they differ from the counts.",
    ),
    "linked": Method(
        blended,
        (0.2, 0.1, 0.03, 0.0),
        "Related findings are linked. The likelihoods are smoothed counts, moved {:.0%} towards those of all cases.",
        untuned=0.0,
        is_linked=True,
    ),
}
