"""Beliefs put in order: the ranked hypotheses, the intermediate conclusions, and the advice that they call for."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from expert.displayed import Displayed
from expert.inference.engine import Engine
from expert.inference.results import Posteriors
from expert.network.arrays import Bools, Floats
from expert.network.conditions import Answer, Term, variables_in
from expert.network.network import URGENCIES, Advice, Network
from expert.network.variables import Variable, ranked_states
from expert.network.wording import condition_text, state_name

LIKELY = 0.5
_LEADS_RIVALS = 1 / 3  # among rivals, a leader with this much is likely enough to act on
_ROUNDING = 1e-12


class Ranked(NamedTuple):
    """One hypothesis: a state of a variable. `group` names its rivals' variable, or is "" if it has none."""

    name: str
    probability: float
    variable: str
    state: int
    group: str = ""
    title: str = ""  # what the author calls it, where that differs from the name

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, "probability": self.probability} | ({"title": self.title} if self.title else {})


class Advised(NamedTuple):
    """Advice that applies. `name` is its condition. It is `urgent`, and shown at once, at the first two urgencies."""

    name: str
    probability: float
    text: str
    urgent: bool
    urgency: str  # emergency, urgent, soon or routine


class Ranking(list[Ranked], Displayed):
    """The rivals of one group, or the hypotheses that are each true or false, best first."""

    def as_json(self) -> dict[str, Any]:
        return {"group": (self[0].group if self else "") or None, "hypotheses": [each.as_json() for each in self]}


class Conclusions(Ranking):
    """The intermediate conclusions, best first."""

    def as_json(self) -> dict[str, Any]:
        return {each.name: each.probability for each in self}


def rankings(network: Network, posteriors: Posteriors) -> list[Ranking]:
    """A list for each group, then one for all yes/no hypotheses and fault states. Each is best first."""
    variables = [network.variables[name] for name in network.hypotheses if name in posteriors]
    return [_ranked(members, posteriors) for members in ranked_together(variables)]


def ranked_together(variables: Sequence[Variable]) -> list[list[Variable]]:
    """Each variable whose states are rivals by itself, then all that are yes/no or have fault states."""
    shared = [each for each in variables if not has_rivals(each)]
    return [[each] for each in variables if has_rivals(each)] + ([shared] if shared else [])


def has_rivals(variable: Variable) -> bool:
    return len(variable.faults) == len(variable.states) if variable.faults else variable.yes is None


def concluded(network: Network, settled: Iterable[str]) -> list[str]:
    """The hypothesis variables and the intermediate conclusions, of those that wait on no decision."""
    return list(filter(set(settled).__contains__, (*network.hypotheses, *intermediates(network))))


def intermediates(network: Network) -> list[str]:
    """The variables that are concluded on the way to the hypotheses, and never asked."""
    hidden = (each for each in network.variables.values() if each.hidden and each.kind != "hypothesis")
    return [each.name for each in hidden if not (each.scale or each.background)]


def conclusions(network: Network, posteriors: Posteriors) -> Ranking:
    """The intermediate conclusions that `posteriors` holds, best first."""
    variables = [network.variables[name] for name in intermediates(network) if name in posteriors]
    return Conclusions(_ranked(variables, posteriors))


def best_first(entries: Iterable[Ranked]) -> Ranking:
    """Ties keep the author's order."""
    return Ranking(sorted(entries, key=attrgetter("probability"), reverse=True))


def likely(ranked: Iterable[Ranking]) -> list[Ranked]:
    """The hypotheses that are more probable than not, and the rivals that lead with at least a third."""
    found: list[Ranked] = []
    for ranking in filter(None, ranked):
        least = (max(ranking[0].probability, _LEADS_RIVALS) if ranking[0].group else LIKELY) - _ROUNDING
        found += [entry for entry in ranking if entry.probability >= least]
    return found


def advice_for(
    engine: Engine, answers: Sequence[Answer], posteriors: Posteriors, ranked: Iterable[Ranking]
) -> list[Advised]:
    """The advice whose condition has reached its mark or, with no mark, is likely. The most urgent comes first."""
    network, advised = engine.network, []
    leaders = {(each.variable, each.state) for each in likely(ranked)}
    for advice, p in advice_chances(engine, network.advice, answers, posteriors).items():
        leads = p >= _LEADS_RIVALS - _ROUNDING and advice.state in leaders
        applies = has_reached_mark(advice, p) or (leads and advice.mark is None)
        if applies or (leads and not advice.stated_urgency):  # a leader under its mark is no alarm
            name = _condition_name(advice, network)
            advised.append(
                Advised(name, p, advice.text, applies and advice.urgent, advice.urgency if applies else "routine")
            )
    return sorted(advised, key=lambda each: (URGENCIES.index(each.urgency), -each.probability))


def _condition_name(advice: Advice, network: Network) -> str:
    if advice.state:
        return state_name(network.variables[advice.state[0]], advice.state[1])
    return condition_text(advice.condition, network.names)


def is_advised(advice: Advice, term: Term, beliefs: Floats) -> Bools:
    """For many cases at once, whether advice about some states of a hypothesis variable applies."""
    p = beliefs[:, sorted(term.states)].sum(axis=1)
    leads = p >= beliefs.max(axis=1).clip(min=_LEADS_RIVALS) - _ROUNDING
    return has_reached_mark(advice, p) | (leads & (advice.mark is None and advice.state is not None))


def has_reached_mark(advice: Advice, probability: Any) -> Any:
    return probability > (LIKELY if advice.mark is None else advice.mark) * (1 - _ROUNDING)


def advice_chances(
    engine: Engine, advice: Iterable[Advice], answers: Sequence[Answer], posteriors: Posteriors
) -> dict[Advice, float]:
    """The probability of each condition that waits on no decision. Those on hypotheses need no further inference."""
    chances: dict[Advice, float] = {}
    beliefs: dict[str, list[float]] = {}
    others = []
    for each in advice:
        term = each.condition
        if isinstance(term, Term) and term.variable not in beliefs and term.variable in posteriors:
            beliefs[term.variable] = posteriors.array(term.variable).tolist()
        if isinstance(term, Term) and term.variable in beliefs:
            chances[each] = min(math.fsum(map(beliefs[term.variable].__getitem__, term.states)), 1.0)
        elif set(engine.settled(answers)).issuperset(variables_in(term)):
            chances[each] = math.nan  # keeps its place
            others.append(each)
    if others:
        found = engine.probabilities([each.condition for each in others], answers)
        chances |= zip(others, map(float, found), strict=True)
    return chances


def _ranked(variables: list[Variable], posteriors: Posteriors) -> Ranking:
    return best_first(chain.from_iterable(_entries(each, posteriors.array(each.name).tolist()) for each in variables))


def _entries(variable: Variable, belief: list[float]) -> list[Ranked]:
    name = variable.name
    if variable.is_group and not variable.scale:
        return [
            Ranked(state, p, name, i, name, variable.labels[i] if variable.labels else "")
            for i, (state, p) in enumerate(zip(variable.states, belief, strict=True))
        ]
    title = variable.title or (variable.question if variable.kind == "hypothesis" else "")
    title = "" if _letters(title) == _letters(name) else title
    group = name if variable.kind == "hypothesis" and has_rivals(variable) else ""
    labels = variable.labels or ("",) * len(belief)
    return [
        Ranked(state_name(variable, i), belief[i], name, i, group, labels[i] or title) for i in ranked_states(variable)
    ]


def _letters(text: str) -> str:
    """What `Lung Cancer?` and `LungCancer` share."""
    return "".join(filter(str.isalnum, text.casefold()))
