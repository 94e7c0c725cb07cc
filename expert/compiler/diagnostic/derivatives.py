"""The derivative of a result by each written number, through the fit, by implicit differentiation at the optimum.

There x + Jᵀμ = 0. A change of the targets t moves x by (H + JᵀKJ)⁻¹ JᵀK dt, where H is the Hessian of the Lagrangian
and K the stiffness of each penalty. One adjoint solve therefore gives the derivative by every number.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from expert.compiler.diagnostic.constraints import Constraint, Context, logit, overall_constraints, scaled
from expert.compiler.diagnostic.estimate import Part
from expert.compiler.diagnostic.fitting import all_constraints, estimated
from expert.compiler.diagnostic.links import bounds
from expert.compiler.diagnostic.parameters import ONE, Cells, Parameters
from expert.compiler.diagnostic.solver import factorised, stiffness
from expert.compiler.diagnostic.structure import Structure
from expert.compiler.rows import row_of
from expert.compiler.rulebase import OddsRule, RuleBase
from expert.network.arrays import Floats
from expert.network.conditions import Term, variables_in
from expert.network.distributions import Table
from expert.network.network import Rule

Gradient = dict[str, Any]  # for each node, an array like its table or, for a noisy-MAX, (leak, links)
_Number = tuple[Rule | OddsRule, str]  # a rule, and the field that holds the number
_Change = tuple[Any, Floats]  # places among the targets and centres, and how fast each moves
_UNKNOWN: _Change = [0], np.array([np.nan])
_STEP = 1e-7  # in log odds


class FitSlopes:
    """It fits the base once more, and can then be called with any number of gradients."""

    def __init__(self, base: RuleBase) -> None:
        self.base, self.context = base, Context(base, base.unfitted)
        self.estimate = estimated(scaled(overall_constraints(self.context), self.context)[0], self.context)
        self.logs = self.estimate.softmax.logs(self.estimate.x)
        self.constraints = [*self.estimate.constraints, *self.estimate.bounds]

    def __call__(self, gradient: Gradient) -> tuple[dict[Rule, float], dict[OddsRule, list[float]], Gradient]:
        """From a gradient by table entries: the slope by each rule, by each LS and LN, and by the unfitted tables.

        A slope is NaN where a small change of the number would change the network's shape, as at 0 and 1.
        """
        estimate, softmax, probabilities = self.estimate, self.estimate.softmax, np.exp(self.logs)
        by_cell = np.zeros(len(probabilities))
        for name in gradient.keys() & estimate.parameters.fitted.keys():
            _add_by_cell(estimate.parameters.fitted[name], gradient[name], probabilities, by_cell)
        by_centre = softmax.by_logit(self.logs, by_cell * probabilities)
        by_x, by_target = softmax.by_parameter(by_centre, len(estimate.x)), defaultdict[Constraint, float](float)
        for part in estimate.parts:
            if by_x[part.circuit.parameters].any():
                targets, centres = _adjoint(part, by_x[part.circuit.parameters])
                by_target.update(zip(part.constraints, targets.tolist(), strict=True))
                by_centre[part.circuit.cells] += centres
        slopes = np.append([by_target[each] for each in self.constraints], by_centre[: self._cells])
        by_rule, by_odds = defaultdict[Rule, float](float), defaultdict[OddsRule, list[float]](lambda: [0.0, 0.0])
        for (rule, field), (places, changes) in self._changes.items():
            if isinstance(rule, Rule):
                by_rule[rule] += float(slopes[places] @ changes)
            else:
                by_odds[rule][field == "necessity"] = float(slopes[places] @ changes)
        rest = {
            name: own
            for name, own in gradient.items()
            if name in self.base.unfitted.keys() - estimate.parameters.fitted.keys()
        }
        by_entry = by_centre / np.maximum(probabilities, 1e-300)
        for name, cells in estimate.queries.constants.items():
            arrays = [by_entry[array] for array in cells.arrays]
            if name in self.base.rates:
                for rate in self.base.rates[name]:
                    inside = np.isin(range(len(arrays[0])), list(rate.conclusion.states))
                    others = 0 if len(self.base.rates[name]) == len(inside) else arrays[0][~inside].mean()
                    by_rule[rate] += arrays[0][inside].mean() - others
            elif name in self.base.unfitted:
                rest[name] = _sum(rest.get(name), (arrays[-1], tuple(arrays[:-1])) if cells.order else arrays[0])
        return by_rule, by_odds, rest

    @cached_property
    def _cells(self) -> int:
        """How many cells belong to fitted tables. They come first."""
        return max(int(array.max()) for each in self.estimate.parameters.fitted.values() for array in each.arrays) + 1

    @cached_property
    def _changes(self) -> dict[_Number, _Change]:
        """How each number changes the targets and the centres: where, and how fast."""
        changes, weak = dict[_Number, _Change](), defaultdict[Term, list[Rule]](list)
        now, weights, written = self._layout(self.base, self.base.unfitted), self._weights(), {*self.base.overall}
        places = {
            (c.rule.location, c.condition, c.conclusion): i
            for i, c in enumerate(self.estimate.constraints)
            if c.role == "overall" and c.probability == c.rule.probability
        }
        shaping = {each.constraint for each in self.estimate.structure.clauses if each.support < 1}
        for rule, field in self._numbers():
            place = places.get((rule.location, rule.condition, rule.conclusion))
            is_plain = field != "necessity" and all(map(self.context.is_finding, variables_in(rule.condition)))
            if not _scale(rule, field):
                changes[rule, field] = _UNKNOWN
            elif place is not None and is_plain and self.constraints[place] not in shaping:
                own = {place: 1.0, **weights[self.constraints[place]]}  # it shapes nothing else
                changes[rule, field] = [*own], np.array([*own.values()]) / _scale(rule, field)
            elif isinstance(rule, Rule) and rule in written and is_plain:
                weak[rule.conclusion].append(rule)
        for rules in ([*filter(None, each)] for each in zip_longest(*weak.values())):
            changes |= self._together(rules, now) if len(rules) > 2 else {}
        for rule, field in (number for number in self._numbers() if number not in changes):
            changes[rule, field], scale = _UNKNOWN, _scale(rule, field)
            if len(after := self._layout(*self._changed(rule, _stepped(rule, field)))) == len(now):
                differs = np.flatnonzero(after != now)
                changes[rule, field] = differs, (after[differs] - now[differs]) / (_STEP * scale)
        return changes

    def _together(self, rules: list[Rule], now: Floats) -> dict[_Number, _Change]:
        """The changes by several rules from just two layouts; or none, if some cell depends on two of the rules.

        In the second layout each rule takes a step of its own length, which tells whose each change is.
        """
        lengths, layouts = np.sqrt(np.arange(len(rules)) + np.pi), []  # no length is a simple mean of others
        for times in (np.ones(len(rules)), lengths):
            new = {rule: _stepped(rule, "probability", each) for rule, each in zip(rules, times.tolist(), strict=True)}
            base = replace(self.base, overall=[new.get(rule, rule) for rule in self.base.overall])
            layouts.append(self._layout(base, base.unfitted))
        if any(len(each) != len(now) for each in layouts):
            return {}
        differs = np.flatnonzero((np.array(layouts) != now).any(axis=0))
        first, second = ((each[differs] - now[differs]) / _STEP for each in layouts)
        misses = np.abs(second - lengths[:, None] * first)
        if not np.all(misses.min(axis=0) < 1e-4 * (1 + np.abs(first))):
            return {}
        owned = zip(rules, misses.argmin(axis=0) == np.arange(len(rules))[:, None], strict=True)
        return {(r, "probability"): (differs[own], first[own] / _scale(r, "probability")) for r, own in owned}

    def _weights(self) -> dict[Constraint, dict[int, float]]:
        """For each rule, where the centres of its presentations are, and their derivatives by its log odds."""
        found = defaultdict[Constraint, dict[int, float]](dict)
        for name, made in self.estimate.structure.presentations.items():
            for state, (_, source, slope) in enumerate(made.weights):
                cell = self.estimate.parameters.fitted[name].arrays[1][made.owners[state], state]
                if source and cell > ONE:
                    sign = 1 if source.conclusion == source.constraint.conclusion else -1
                    found[source.constraint][len(self.constraints) + cell] = sign * slope
        return found

    def _numbers(self) -> Iterator[_Number]:
        base = self.base
        read = {each.rule for each in self.constraints}
        own = [rule for rules in (base.causal, base.otherwise) for each in rules.values() for rule in each]
        rules = [*base.overall, *(rule for rule in own if rule.conclusion.variable not in base.unfitted)]
        names = {rule.conclusion.variable for rule in read}
        rules += [rule for name in sorted(names) for rule in base.rates.get(name, ())]
        rules += [rule for name in sorted(self.estimate.structure.families) for rule in base.default_for(name)][:1]
        yield from ((rule, "probability") for rule in rules)
        yield from (
            (odds, field)
            for odds in base.odds
            for field in ("sufficiency", "necessity")
            if getattr(odds, field) is not None
        )

    def _changed(self, old: Any, new: Any) -> tuple[RuleBase, Mapping[str, Any]]:
        """The base and its unfitted nodes with one rule replaced. Rates that cover every state are rescaled."""

        def swapped(rules: list[Any]) -> list[Any]:
            return [new if rule == old else rule for rule in rules]

        base, nodes, name = self.base, dict(self.base.unfitted), old.conclusion.variable
        causal, otherwise, rates = (
            {n: swapped(each) for n, each in d.items()} for d in (base.causal, base.otherwise, base.rates)
        )
        if old in base.rates.get(name, ()) and len(rates[name]) == self.context.sizes[name]:
            total = sum(rate.probability for rate in rates[name])
            rates[name] = [rate._replace(probability=rate.probability / total) for rate in rates[name]]
        if old in base.rates.get(name, ()) and name in nodes:
            nodes[name] = replace(
                nodes[name], distribution=Table((), np.array(row_of(nodes[name].variable, rates[name]).values))
            )
        default = new.probability if old in base.default_for(name) else base.default
        changes = {"causal": causal, "otherwise": otherwise, "rates": rates, "default": default}
        return replace(base, overall=swapped(base.overall), odds=swapped(base.odds), **changes), nodes  # type: ignore[arg-type]

    def _layout(self, base: RuleBase, nodes: Mapping[str, Any]) -> Floats:
        """The targets of all constraints, and then the centres of all fitted cells.

        A standard deviation that grows by ds moves the optimum as a centre that grows by 2 x ds does, so it is added.
        """
        context, leeway = Context(base, nodes), self.estimate.leeway
        constraints = all_constraints(scaled(overall_constraints(context), context)[0], context)
        structure = Structure(constraints, context, leeway)
        targets = [logit(each.probability) for each in (*constraints, *bounds(structure.clauses, context))]
        centres, _, cells, parameters, scales = Parameters(structure).softmax(leeway.widening)
        distances = np.bincount(cells, scales * self.estimate.x.take(parameters, mode="clip"), len(centres))
        return np.append(targets, centres + 2 * distances)


def _scale(rule: Rule | OddsRule, field: str) -> float:
    """The derivative of a number by its log odds, or of a ratio by its logarithm."""
    value: float = getattr(rule, field)
    return value * (1 - value) if isinstance(rule, Rule) else value


def _stepped(rule: Any, field: str, times: float = 1) -> Any:
    return rule._replace(**{field: getattr(rule, field) + times * _STEP * _scale(rule, field)})


def _adjoint(part: Part, by_x: Floats) -> tuple[Floats, Floats]:
    """The derivative by each target of the part, and by the centre of each of its cells."""
    (x, _, multipliers), circuit, softmax = part.solution, part.circuit, part.circuit.softmax
    springs, slopes = stiffness(part.problem, part.solution), part.residuals(x)[1]()
    stiff = springs > 0
    held = slopes.rows(stiff)
    solved = factorised(held.gram(), 1 / springs[stiff])

    def by_centre(at: Floats, weights: Floats) -> Floats:
        logs = softmax.logs(at)
        return softmax.by_logit(logs, circuit.by_log(circuit.at(logs)[1](), weights))

    def bend(u: Floats) -> Floats:
        """The derivative of μᵀ J u by the centres."""
        step = 1e-4 / (np.abs(u).max() or 1)
        return (by_centre(x + step * u, multipliers) - by_centre(x - step * u, multipliers)) / (2 * step)

    def curvature(u: Floats) -> Floats:
        return softmax.by_parameter(bend(u), len(x)) + slopes.weighted(np.minimum(springs, 0) * slopes.times(u))

    def projected(v: Floats) -> Floats:
        return v - held.weighted(solved(held.times(v)))

    system = LinearOperator((len(x), len(x)), lambda u: u + projected(curvature(u)), dtype=float)
    u = gmres(system, projected(by_x), rtol=1e-6, restart=100, maxiter=2)[0]
    by_target = springs * slopes.times(u)
    by_target[stiff] = solved(held.times(by_x - curvature(u)))
    return by_target, -by_centre(x, by_target) - bend(u)


def _add_by_cell(cells: Cells, gradient: Any, probabilities: Floats, by_cell: Floats) -> None:
    arrays = [gradient]
    if cells.order:
        arrays = [*gradient[1], gradient[0]]
    elif len(cells.arrays) == 2:
        first, second = (probabilities[array] for array in cells.arrays)
        arrays = [gradient @ second.T, first.T @ gradient]
    for numbers, slopes in zip(cells.arrays, arrays, strict=True):
        np.add.at(by_cell, numbers, slopes)


def _sum(first: Any, second: Any) -> Any:
    if first is None:
        return second
    return tuple(map(_sum, first, second)) if isinstance(second, tuple) else first + second
