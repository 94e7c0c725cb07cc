"""Naive Bayes, updated answer by answer: one hypothesis variable, and findings that are independent given it.

log P(h | answers) = log P(h) + Σ log P(answer | h) − log P(answers), one row for each answer.

Findings that rules join by AND depend on the hypothesis through one helper variable, and form a second such table.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from propcache.api import cached_property

from expert.inference.evidence import Evidence
from expert.inference.gain.information import information
from expert.inference.results import Estimate, Gains, Layout, Packed, exponentials, normalised, normalised_cases
from expert.network.arrays import Floats, entropy, log, log_sum
from expert.network.network import Network

_BLOCK = 1 << 16  # entries that stay in the processor's cache
_PRODUCT_CANNOT_VANISH = -690.0


class LikelihoodTable:
    """`likelihoods[row, h]` is P(state | h). `layout.places` gives the rows of each of `names`."""

    def __init__(self, network: Network, hypothesis: str, names: Sequence[str], prior: Floats) -> None:
        self.network, self.hypothesis, self.prior, self.log_prior = network, hypothesis, prior, log(prior)
        self.layout = Layout(names, network.sizes)
        self.likelihoods = np.zeros((self.layout.length, len(self.prior)))
        for name, place in self.layout.places.items():
            if name == hypothesis:
                np.fill_diagonal(self.likelihoods[place], 1)
            else:
                self.likelihoods[place] = np.atleast_2d(network.nodes[name].distribution.expanded()).T

    @cached_property
    def log_likelihoods(self) -> Floats:
        return log(self.likelihoods)

    @cached_property
    def noise(self) -> Floats:
        """H(finding | h) in bits, a row for each variable."""
        return np.add.reduceat(entropy(self.likelihoods[..., None]), self.layout.starts)

    @cached_property
    def _least_log(self) -> float:
        return float(np.log(np.min(self.likelihoods, where=self.likelihoods > 0, initial=1.0)))

    def row(self, name: str, log_weights: Floats) -> Floats:
        """log P(answer | h) for each h."""
        if (state := _certain_state(log_weights.tobytes())) is not None:
            return self.log_likelihoods[self.layout.places[name].start + state]
        return log_sum(self._log_rows(name) + log_weights[:, None], axis=0)

    def log_joint(self, evidence: Evidence) -> Floats:
        """log P(h, answers) for each h."""
        return sum(map(self.row, evidence, evidence.values()), self.log_prior)

    def marginals(self, evidence: Evidence, targets: Sequence[str], log_weights: Floats | float = 0) -> Estimate:
        """`log_weights` is further virtual evidence on the hypothesis."""
        joint = self.log_joint(evidence) + log_weights
        belief, log_evidence = normalised(joint)
        if all(name == self.hypothesis for name in targets):
            return Estimate("bayes", dict.fromkeys(targets, belief), log_evidence)
        logs = joint - log_evidence
        if np.min(logs, where=logs > -np.inf, initial=0.0) + self._least_log > _PRODUCT_CANNOT_VANISH:
            predicted = np.minimum(self.likelihoods @ belief, 1)
        else:
            predicted = exponentials(log_sum(self.log_likelihoods + logs, axis=1))
        for name in evidence:
            predicted[self.layout.places[name]] = self._answered(name, evidence[name], logs)
        flat = predicted / np.add.reduceat(predicted, self.layout.starts)[self.layout.owners]
        packed = Packed(flat, self.layout)
        return Estimate(
            "bayes", packed if len(targets) == len(packed) else {n: packed[n] for n in targets}, log_evidence
        )

    def gains(self, evidence: Evidence, questions: Sequence[str]) -> Gains:
        """I(finding; hypothesis) = H(finding) − Σ P(h) H(finding | h), for every finding at once."""
        belief, _ = normalised(self.log_joint(evidence))
        rounded = np.where(belief > 1e-100, belief, 0.0)  # subnormal products are slow, and count for nothing
        spread = np.add.reduceat(entropy((self.likelihoods @ rounded)[:, None]), self.layout.starts)
        bits = dict(zip(self.layout.places, np.maximum(spread - self.noise @ rounded, 0).tolist(), strict=True))
        gains = Gains({name: bits[name] for name in questions})
        for name in gains.keys() & {*evidence, *self.network.measured}:  # uncertain answers, and numbers
            logs = self._log_rows(name) + log(belief)
            if name in evidence:
                logs = logs + evidence[name][:, None] - np.maximum(self.row(name, evidence[name]), -1e300)
            gains[name] = float(information(self.network, Layout([name], self.network.sizes), normalised(logs)[0])[0])
        return gains

    def batch(self, evidence: Mapping[str, Any], count: int) -> tuple[Floats, Floats]:
        """Each case's posterior as (cases, hypotheses), and its log P(answers)."""
        groups = self._grouped({name: codes for name, codes in evidence.items() if codes.ndim == 1}, count)
        weighted = {name: logs for name, logs in evidence.items() if logs.ndim == 2}
        posteriors, totals = np.empty((count, len(self.prior))), np.empty(count)
        step = max(16, _BLOCK // len(self.prior))
        for cases in (slice(start, start + step) for start in range(0, count, step)):
            logs = np.tile(self.log_prior, (len(totals[cases]), 1))
            for rows, codes in groups:
                logs += rows.take(codes[cases], axis=0)
            for name, weights in weighted.items():
                logs += log_sum(weights[cases].T[:, :, None] + self._log_rows(name)[:, None], axis=0)
            beliefs, totals[cases] = normalised_cases(np.ascontiguousarray(logs.T))
            posteriors[cases] = beliefs.T
        return posteriors, totals

    def _log_rows(self, name: str) -> Floats:
        return self.log_likelihoods[self.layout.places[name]]

    def _answered(self, name: str, log_weights: Floats, log_belief: Floats) -> Floats:
        """P(state | answers) for an answered variable, whose answer need not have been certain."""
        if _certain_state(log_weights.tobytes()) is not None:
            return np.exp(log_weights)
        row = self.row(name, log_weights)
        without = log_belief - np.where(row > -np.inf, row, 0.0)
        return normalised(log_sum(self._log_rows(name) + without, axis=1) + log_weights)[0]

    def _grouped(self, answers: Mapping[str, Any], count: int) -> list[tuple[Floats, Any]]:
        """Several findings' rows summed for each combination of their answers, so that one look-up serves them all."""
        most = min(count // 8, _BLOCK // len(self.prior), 1 << 15)
        groups: list[tuple[Floats, Any]] = []
        for name, states in answers.items():
            rows = np.concatenate([np.zeros((1, len(self.prior))), self._log_rows(name)])  # unanswered comes first
            if groups and len(groups[-1][0]) * len(rows) <= most:
                earlier, codes = groups.pop()
                codes *= len(rows)
                codes += states
                codes += 1
                groups.append(((earlier[:, None] + rows).reshape(-1, len(self.prior)), codes))
            else:
                groups.append((rows, states.astype(np.int16 if len(rows) <= most else np.int32) + 1))
        return groups


@lru_cache(maxsize=256)
def _certain_state(log_weights: bytes) -> int | None:
    """The state of a certain answer, whose log-likelihoods are 0 there and −inf elsewhere."""
    weights = np.frombuffer(log_weights).tolist()
    return weights.index(0) if weights.count(-np.inf) == len(weights) - 1 and 0 in weights else None


class TwoLevelTable:
    """The lower table's root is a helper, which is one more finding in the upper table.

    Each table sees the other's answers as virtual evidence on that helper.
    """

    def __init__(self, upper: LikelihoodTable, lower: LikelihoodTable) -> None:
        self.upper, self.lower, self.hypothesis, self._helper = upper, lower, upper.hypothesis, lower.hypothesis
        self._log_link = upper.log_likelihoods[upper.layout.places[self._helper]]

    def log_joint(self, evidence: Evidence) -> Floats:
        return self.upper.log_joint(self._from_below(evidence))

    def marginals(self, evidence: Evidence, targets: Sequence[str]) -> Estimate:
        above, below = self._parted(targets)
        estimate = self.upper.marginals(self._from_below(evidence), above)
        if not below:
            return estimate
        answers = {name: evidence[name] for name in self._parted(evidence)[1]}
        lower = self.lower.marginals(answers, below, log_sum(self._from_above(evidence), axis=1))
        marginals = {**estimate.marginals, **lower.marginals}
        return replace(estimate, marginals={name: marginals[name] for name in targets})

    def gains(self, evidence: Evidence, questions: Sequence[str]) -> Gains:
        above, below = self._parted(questions)
        upper, lower = self._from_below(evidence), self.lower
        gains = self.upper.gains(upper, above)
        logs = self._from_above(evidence) + upper[self._helper][:, None]  # (the helper's states, the hypotheses)
        joint = normalised(logs)[0]
        bits = information(lower.network, lower.layout, lower.likelihoods @ np.where(joint > 1e-100, joint, 0.0))
        gains |= zip(lower.layout.places, bits.tolist(), strict=True)
        for name in evidence.keys() & below:  # an uncertain answer, which the joint holds already
            others = normalised(logs - np.maximum(lower.row(name, evidence[name]), -1e300)[:, None])[0]
            weighted = log(lower.likelihoods[lower.layout.places[name]] @ others) + evidence[name][:, None]
            alone = Layout([name], lower.network.sizes)
            gains[name] = float(information(lower.network, alone, normalised(weighted)[0])[0])
        return Gains({name: gains[name] for name in questions})

    def _parted(self, names: Iterable[str]) -> tuple[list[str], list[str]]:
        above = self.upper.layout.places
        return [name for name in names if name in above], [name for name in names if name not in above]

    def _from_below(self, evidence: Evidence) -> Evidence:
        above, below = self._parted(evidence)
        weights = self.lower.log_joint({name: evidence[name] for name in below})
        return {name: evidence[name] for name in above} | {self._helper: weights}

    def _from_above(self, evidence: Evidence) -> Floats:
        """log P(helper's state, hypothesis, the upper table's answers)."""
        answers = {name: evidence[name] for name in self._parted(evidence)[0]}
        return self._log_link + self.upper.log_joint(answers)


def likelihood_table(network: Network) -> LikelihoodTable | TwoLevelTable | None:
    """The network as a likelihood table, if it is one."""
    if len(network.hypotheses) != 1 or (root := network.nodes[network.hypotheses[0]]).parents:
        return None
    above = [name for name, node in network.nodes.items() if node.parents in ((), network.hypotheses)]
    below = [name for name, node in network.nodes.items() if node.parents not in ((), network.hypotheses)]
    parents = {network.nodes[name].parents for name in below}
    helpers = [name for name in above if parents == {(name,)} and name not in network.variables]
    if below and not helpers:
        return None
    upper = LikelihoodTable(network, root.name, above, root.distribution.expanded())
    if not below:
        return upper
    return TwoLevelTable(upper, LikelihoodTable(network, helpers[0], below, np.ones(network.sizes[helpers[0]])))
