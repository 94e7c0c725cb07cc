"""From a rule base to fitted nodes: gather the constraints, estimate the tables, and report what moved."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from expert.compiler.diagnostic import messages
from expert.compiler.diagnostic.constraints import (
    Constraint,
    Context,
    Move,
    cuts,
    overall_constraints,
    scaled,
    with_own_constraints,
)
from expert.compiler.diagnostic.estimate import Estimate
from expert.compiler.diagnostic.queries import TooMuchWork
from expert.compiler.diagnostic.solver import KNEE, LARGE, STALLED
from expert.compiler.diagnostic.structure import Leeway
from expert.compiler.rulebase import RuleBase
from expert.errors import Note, RuleError
from expert.network.arrays import Bools
from expert.network.conditions import truth_table, variables_in
from expert.network.distributions import Table
from expert.network.logic import TooTangled
from expert.network.network import Node, Rule

_TOO_MANY = "these rules are too many to turn round together; write some from cause to effect, or split the rule base"


def fitted_variables(base: RuleBase) -> set[str]:
    """The variables that cannot be built from their own statements alone."""
    fitted = base.rates.keys() & base.causal.keys()
    for rule in base.averages:
        names, concluded = set(variables_in(rule.condition)), rule.conclusion.variable
        findings = {name for name in names if base.variables[name].kind == "evidence"}
        fitted |= findings - base.fixed or findings
        fitted |= {name for name in names if _is_undefined_factor(name, base)}
        has_factors = bool(names - findings) and (concluded in base.rates or not findings)
        is_step = base.variables[concluded].kind == "evidence" and concluded not in base.otherwise
        if (has_factors or is_step) and not (findings and concluded in base.fixed):
            fitted.add(concluded)
    return fitted


def _is_undefined_factor(name: str, base: RuleBase) -> bool:
    """Whether rules conclude the factor, but leave open how common it is when none of them applies."""
    is_open = name in base.causal and name not in base.otherwise and not base.default_for(name)
    return is_open and base.variables[name].kind == "factor"


def fit(base: RuleBase, nodes: Mapping[str, Node], notes: list[Note]) -> list[Node]:
    """The nodes that `nodes` lacks, and any of its roots that had to change. Errors are added to `notes`."""
    base.unfitted = nodes
    places = [rule.location for rule in base.averages] or [rules[0].location for rules in base.causal.values()]
    try:
        return _fit(Context(base, nodes), notes)
    except RuleError as error:
        notes += error.problems
    except TooTangled as error:
        notes.append(Note("error", f"{error}; split the longest rules into steps", min(places)))
    except TooMuchWork:
        notes.append(Note("error", _TOO_MANY, min(places)))
    return []


def all_constraints(overall: Sequence[Constraint], context: Context) -> list[Constraint]:
    constraints = with_own_constraints(overall, context)
    return constraints + cuts(constraints, context)


def estimated(overall: Sequence[Constraint], context: Context) -> Estimate:
    with threadpool_limits(1):  # the threads of NumPy and SciPy would only wait for one another
        return _with_leeway(overall, context)


def _with_leeway(overall: Sequence[Constraint], context: Context) -> Estimate:
    """What was only assumed gives way to a written number: see Leeway."""
    constraints = all_constraints(overall, context)
    leeway = Leeway(steps=_tested((each for each in overall if each.odds), ["hypothesis"], context))
    estimate = _solved(constraints, context, leeway)
    multiplied = {rule.conclusion.variable for rule in context.base.odds}  # an LS is a multiple of its prior
    blamed = (each for move in estimate.moves for each in move.clash if each.role == "prior" and each.rule.assumed)
    loose = {each.conclusion.variable for each in blamed}
    if loose := {name for name in loose if name not in multiplied or context.variables[name].kind != "hypothesis"}:
        estimate = _solved(constraints, context, estimate.leeway._replace(loose=frozenset(loose)))
    if _written(estimate) and (leeway := estimate.with_denials(estimate.too_low(KNEE))) != estimate.leeway:
        other = Estimate(constraints, context, leeway).finished()
        estimate = min(estimate, other, key=lambda each: (any(map(each.is_refused, each.moves)), len(_written(each))))
    # A last try with a vague prior. It is kept if it spares a refusal, or makes every number hold.
    clashes = [each for move in _written(estimate) for each in move.clash]
    is_refused = any(map(estimate.is_refused, estimate.moves))
    if is_refused or (clashes and len(constraints) < LARGE / 5):
        steps = leeway.steps | _tested(clashes, ("hypothesis", "factor") if is_refused else ("factor",), context)
        leeway = estimate.with_denials({*clashes}) if is_refused else estimate.leeway
        last = Estimate(constraints, context, leeway._replace(steps=steps, widening=5.0)).finished()
        if not _written(last) or (is_refused and not any(map(last.is_refused, last.moves))):
            return last
    return estimate


def _solved(constraints: Sequence[Constraint], context: Context, leeway: Leeway) -> Estimate:
    """Denying a rare finding says little. If a short rule with a NOT stalls far above a written prior, start again.

    A long one is a path of a flowchart. It is slow to reach its number too, but its denials are the usual answers.
    """
    estimate = Estimate(constraints, context, leeway)
    written = {each.conclusion.variable for each in constraints if each.role == "prior" and not each.rule.assumed}
    stalled = {c for c in estimate.too_low(STALLED) if c.conclusion.variable in written and len(c.variables) <= 4}
    if (wider := estimate.with_denials(stalled)) != leeway:
        estimate = Estimate(constraints, context, wider)
    return estimate.finished()


def _written(estimate: Estimate) -> list[Move]:
    """The moves of numbers that should have held."""
    return [move for move in estimate.moves if estimate.is_refused(move) or not estimate.is_unlimited(move.constraint)]


def _tested(constraints: Iterable[Constraint], kinds: Container[str], context: Context) -> frozenset[str]:
    names = (name for each in constraints if each.role == "overall" for name in variables_in(each.condition))
    return frozenset(name for name in names if context.variables[name].kind in kinds)


def _fit(context: Context, notes: list[Note]) -> list[Node]:
    written = overall_constraints(context)
    overall, scalings, overfull = scaled(written, context)
    notes += [messages.overfull(found, context) for found in overfull]
    estimate = estimated(overall, context)
    moves = {move.constraint.rule: move for move in (*scalings, *estimate.moves)}.values()
    if refused := [move for move in moves if estimate.is_refused(move)]:
        notes += messages.contradictions(refused, context)
        return []
    spare = [move for move in moves if move.constraint in estimate.spare and not move.why]
    notes += messages.moves([move for move in moves if move not in spare], context)
    notes += messages.spare(spare, context)
    as_used = {
        rule: rule._replace(probability=move.used) if rule.assumed else rule._replace(used=move.used)
        for move in moves
        for rule in [move.constraint.rule]
    }
    shaping = _shaping([*written, *(each for each in estimate.constraints if each.role != "overall")], context)
    return [_with_provenance(node, shaping[node.name], as_used, estimate) for node in estimate.nodes()]


def _shaping(constraints: Sequence[Constraint], context: Context) -> dict[str, list[Constraint]]:
    """A diagnostic rule shapes the findings that it tests; any other statement, its conclusion."""
    shaping = defaultdict(list)
    for each in constraints:
        names = variables_in(each.condition) if each.role == "overall" else ()
        findings = [name for name in names if context.is_finding(name)]
        for name in findings + [each.conclusion.variable] * (len(findings) < len(names) or not findings):
            shaping[name].append(each)
    return shaping


def _with_provenance(node: Node, own: Sequence[Constraint], as_used: Mapping[Rule, Rule], estimate: Estimate) -> Node:
    rules = dict.fromkeys(as_used.get(each.rule, each.rule) for each in own)
    in_order = tuple(sorted(rules, key=lambda rule: rule.location))
    is_fitted = node.name in estimate.parameters.fitted
    return replace(node, rules=in_order, filled=is_fitted and _filled(node, own, estimate.structure.sizes))


def _filled(node: Node, constraints: Sequence[Constraint], all_sizes: Mapping[str, int]) -> Bools | bool:
    """Every entry is worked out, but those that a statement gives outright."""
    if not isinstance(node.distribution, Table):
        return True
    name, values = node.name, node.distribution.values
    sizes = {each: all_sizes[each] for each in (*node.parents, name)}
    filled = np.ones(values.shape, dtype=bool)
    for each in constraints:
        if each.conclusion.variable == name and not each.rule.assumed and sizes.keys() >= set(each.variables):
            rows = truth_table(each.condition, sizes)
            entries = rows & truth_table(each.conclusion, sizes)
            agrees = np.abs((values * entries).sum(axis=-1, keepdims=True) - each.probability) < 1e-6
            filled &= ~((rows if sizes[name] == 2 else entries) & agrees)
    return filled
