"""Findings whose likelihoods Bayes' rule gives directly. None means that the general method must take over."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from expert.compiler.diagnostic.claims import MOST_TABLED, TOLERANCE, WEAKEST_SUPPORT, Claim, Setting
from expert.network.arrays import Floats
from expert.network.conditions import Term, truth_table
from expert.network.distributions import Distribution, NoisyMax, Table

LARGEST_LIKELIHOOD = 0.8  # so that a "no" counts against a hypothesis without ruling it out
_ALL_BUT_IMPOSSIBLE = 1e-8
_OF_A_STEP = 0.95, 0.999  # the range of that likelihood for an intermediate conclusion, which is nearly a definition
_HALVINGS = 6
_LEAST_LEAK = 0.02  # the share of a finding's cases that none of its causes explains


class Solved(NamedTuple):
    distribution: Distribution
    assumed_rate: tuple[Term, float] | None = None  # if nothing said how common the finding is


class Known(NamedTuple):
    """For each state of a cause: its rate, which will not change, and the largest likelihood to assume."""

    rates: Mapping[str, Floats]
    ceilings: Mapping[str, Floats]


def subject_of(claim: Claim) -> str | None:
    """The variable whose likelihoods the claim is about, if it is about one state of one variable."""
    about = claim.condition if claim.role == "overall" else claim.conclusion
    return about.variable if isinstance(about, Term) and len(about.states) == 1 and not claim.relative else None


def closed_form(
    finding: str, claims: Sequence[Claim], below: Sequence[Claim], setting: Setting, known: Known
) -> Solved | None:
    """`below` are the claims that have the finding as a cause, and `claims` all others that mention it."""
    causes = sorted({name for claim in claims for name in claim.variables} - {finding})
    if setting.sizes[finding] != 2 or not causes or not all(name in known.rates for name in causes):
        return None
    if not all(map(subject_of, claims)):
        return None
    sides = {claim.condition for claim in claims if claim.role == "overall" and isinstance(claim.condition, Term)}
    seen = min(next(iter(sides)).states) if len(sides) == 1 else setting.variables[finding].yes or 0
    sign = Term(finding, frozenset((seen,)))
    if len(causes) == 1:
        return _one_cause(sign, causes[0], claims, [c for c in below if c.role == "overall"], setting, known)
    return _several_causes(sign, causes, claims, setting, known) if len(sides) == 1 else None


class _Mass(NamedTuple):
    """P(sign, hypothesis) = fixed + slope × P(sign)."""

    hypothesis: int
    fixed: float
    slope: float


def _one_cause(
    sign: Term, cause: str, claims: Sequence[Claim], concluding: Sequence[Claim], setting: Setting, known: Known
) -> Solved | None:
    """P(E | h) = P(E) P(h | E) / P(h), where the hypotheses that no rule names share one likelihood."""
    prior = known.rates[cause]
    masses = [mass for claim in claims if claim.role != "rate" for mass in _masses(claim, sign, prior, setting)]
    fixed, slope, named = np.zeros_like(prior), np.zeros_like(prior), np.zeros(len(prior), dtype=bool)
    for mass in masses:
        fixed[mass.hypothesis], slope[mass.hypothesis], named[mass.hypothesis] = mass.fixed, mass.slope, True
    if not prior[named].all():
        return None
    # Each equation reads: a + b × P(sign) = 0.
    equations = [(-_chance(claim, sign), 1.0) for claim in claims if claim.role == "rate"]
    equations += [(mass.fixed - fixed[mass.hypothesis], mass.slope - slope[mass.hypothesis]) for mass in masses]
    rest = prior[~named].sum()
    equations += [] if rest else [(fixed.sum(), slope.sum() - 1)]
    rate = next((-a / b for a, b in equations if abs(b) > 1e-9), None)
    fixed, slope = (
        np.where(named, part / np.where(named, prior, 1), (whole - part.sum()) / (rest or 1))
        for part, whole in ((fixed, 0), (slope, 1))
    )
    assumed = None
    if rate is None:
        if any(claim.condition != sign for claim in claims):
            return None
        if concluding:
            rate = _rate_of_a_step(slope, max(mass.slope for mass in masses), sign, concluding)
        else:
            rate = float((known.ceilings[cause][slope > 0] / slope[slope > 0]).min())
            assumed = sign, rate
    table = _checked(fixed + slope * rate, sign, cause, claims, prior)
    return None if table is None else Solved(Table((cause,), table), assumed)


def _rate_of_a_step(slope: Floats, strongest: float, sign: Term, concluding: Sequence[Claim]) -> float:
    """As common as its own rule allows, so that a long chain does not dwindle, but rare enough to be raised."""
    raising = [p for claim in concluding if (p := _chance(claim, sign)) >= WEAKEST_SUPPORT]
    return float(min(np.clip(strongest, *_OF_A_STEP) / slope.max(), min(raising, default=1) / 2))


def _masses(claim: Claim, sign: Term, prior: Floats, setting: Setting) -> list[_Mass]:
    if claim.role != "overall":
        rows = claim.condition.states if isinstance(claim.condition, Term) else range(len(prior))
        return [_Mass(h, prior[h] * _chance(claim, sign), 0.0) for h in rows]
    term, p = setting.positive(claim.conclusion, claim.probability)
    whole = prior[list(term.states)].sum() or 1.0
    shares = {h: p * (prior[h] / whole) for h in term.states}
    return [_Mass(h, 0.0 if claim.condition == sign else prior[h] - share, share) for h, share in shares.items()]


def _chance(claim: Claim, sign: Term) -> float:
    return claim.probability if claim.conclusion == sign else 1 - claim.probability


def _checked(likelihoods: Floats, sign: Term, cause: str, claims: Sequence[Claim], prior: Floats) -> Floats | None:
    """The table, with zeros just where a rule says 0 or 1, if every claim holds in it."""
    table = _rows(np.clip(likelihoods, 0, 1), sign)
    table[table < 1e-15] = _ALL_BUT_IMPOSSIBLE
    sizes = {cause: len(table), sign.variable: 2}
    events = [(truth_table(claim.condition, sizes), truth_table(claim.conclusion, sizes)) for claim in claims]
    for claim, (condition, conclusion) in zip(claims, events, strict=True):
        if claim.certain:
            table[condition & (conclusion != bool(claim.probability))] = 0
    if not table.any(axis=1).all():
        return None
    table /= table.sum(axis=1, keepdims=True)
    joint = prior[:, None] * table
    for claim, (condition, conclusion) in zip(claims, events, strict=True):
        given, both = joint[condition].sum(), joint[condition & conclusion].sum()
        if not given or abs(both / given - claim.probability) > TOLERANCE * min(1, 1e3 * claim.probability):
            return None
    return table


def _several_causes(
    sign: Term, causes: Sequence[str], claims: Sequence[Claim], setting: Setting, known: Known
) -> Solved | None:
    """For independent yes/no causes, each of which the finding raises."""
    rules = {claim.conclusion.variable: claim for claim in claims if claim.role == "overall"}
    rates = [_chance(claim, sign) for claim in claims if claim.role == "rate"]
    independent = all(setting.variables[h].yes is not None and h in setting.nodes for h in causes)
    if not independent or len(rules) + len(rates) < len(claims) or any(claim.certain for claim in claims):
        return None
    terms, numbers = zip(*(setting.positive(rules[h].conclusion, rules[h].probability) for h in causes), strict=True)
    prior, posterior = np.array([setting.rate(term) for term in terms]), np.array(numbers)
    if not np.all((prior > 0) & (prior < posterior)):
        return None
    largest = np.array([known.ceilings[term.variable][min(term.states)] for term in terms])
    rate = rates[0] if rates else (largest * prior / posterior).min()
    if rates or len(causes) <= MOST_TABLED:
        distribution = _noisy_or(sign, terms, prior, posterior, rate)
        return Solved(distribution, None if rates else (sign, rate)) if distribution else None
    for lower in rate / 2.0 ** np.arange(_HALVINGS):  # a rarer finding leaves more room for its leak
        if distribution := _noisy_or(sign, terms, prior, posterior, lower):
            return Solved(distribution, (sign, lower))
    return _noisy_and(sign, terms, prior, posterior)


def _noisy_or(sign: Term, causes: Sequence[Term], prior: Floats, posterior: Floats, rate: float) -> NoisyMax | None:
    """P(no E | h) / P(no E | not h) is what the link of h lets through."""
    with_cause, without = rate * posterior / prior, rate * (1 - posterior) / (1 - prior)
    strengths = (with_cause - without) / (1 - without)
    if strengths.max() >= 1:
        return None
    leak = -np.expm1(np.log1p(-rate) - np.log1p(-prior * strengths).sum())
    if leak < _LEAST_LEAK * rate:
        return None
    links = tuple(_rows(np.eye(2)[min(term.states)] * s, sign) for term, s in zip(causes, strengths, strict=True))
    order = (1 - min(sign.states), min(sign.states))
    return NoisyMax(tuple(term.variable for term in causes), links, _rows(leak, sign), order)


def _noisy_and(sign: Term, causes: Sequence[Term], prior: Floats, posterior: Floats) -> Solved:
    """For a finding that suggests several causes at once: each that is absent divides its likelihood by its LS."""
    kept = prior * (1 - posterior) / (posterior * (1 - prior))
    links = tuple(_rows(np.where(np.eye(2)[min(c.states)], 1, k), sign) for c, k in zip(causes, kept, strict=True))
    names, order = tuple(cause.variable for cause in causes), (min(sign.states), 1 - min(sign.states))
    rate = LARGEST_LIKELIHOOD * float((prior / posterior).prod())
    return Solved(NoisyMax(names, links, _rows(np.array(LARGEST_LIKELIHOOD), sign), order), (sign, rate))


def _rows(chances: Floats, sign: Term) -> Floats:
    return np.stack([chances, 1 - chances] if 0 in sign.states else [1 - chances, chances], axis=-1)
