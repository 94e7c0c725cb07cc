"""What `query` and `decide` compute about one case: a ranking, marginals, a joint table, or a plan of action."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from expert.answers.given import read_event
from expert.errors import ExpertError
from expert.inference.engine import Engine
from expert.inference.results import Posteriors, Probability
from expert.inference.settings import AUTO, EXACT, Settings
from expert.jsonable import jsonable
from expert.network.arrays import Floats
from expert.network.conditions import Answer
from expert.network.network import Network

if TYPE_CHECKING:
    from expert.consultation.ranking import Advised, Ranking
    from expert.inference.decisions import Decision
    from expert.inference.exact.mpe import Combination


class Diagnosis(NamedTuple):
    """The ranked hypotheses and intermediate conclusions, and the advice on what must not be missed."""

    rankings: list[Ranking]
    conclusions: Ranking
    advice: list[Advised]
    source: Posteriors


@dataclass(frozen=True)
class Marginals:
    """The posteriors of the variables that were named, and the probabilities of the events."""

    posteriors: Posteriors | None
    events: Mapping[str, Probability] = field(default_factory=dict)

    @property
    def source(self) -> Posteriors | Probability:
        """The part that says how the numbers were found: one that is approximate, if any is."""
        parts = [part for part in (self.posteriors, *self.events.values()) if part is not None]
        return min(parts, key=lambda part: part.exact)


class Joint(NamedTuple):
    """`joint` has an axis for each variable, in the order of its `states`."""

    variables: list[str]
    states: list[Sequence[str]]
    joint: Floats


QueryResult: TypeAlias = "Diagnosis | Marginals | Joint | Combination"


class QuestionValue(NamedTuple):
    """The value of information: the expected utility gained by having this answer before deciding."""

    name: str
    value: float
    cost: float
    exact: bool


class ActionPlan(NamedTuple):
    decision: Decision
    questions: list[QuestionValue]  # best first

    def as_json(self) -> dict[str, Any]:
        return self.decision.as_json() | {"questions": jsonable(self.questions)}


def query(
    engine: Engine, answers: Sequence[Answer], events: Sequence[str], settings: Settings, everything: bool = False
) -> Diagnosis | Marginals:
    """With no events, the hypotheses; or every variable, if there are none."""
    network = engine.network
    if everything or not (events or network.hypotheses):
        return Marginals(engine.posteriors(answers, None, settings))
    if not events:
        return _diagnosis(engine, answers, settings)
    variables = {text: network.names.find_variable(_unquoted(text)) for text in events}
    conditions = {text: read_event(text, network) for text, variable in variables.items() if variable is None}
    names = [variable.name for variable in variables.values() if variable]
    posteriors = engine.posteriors(answers, names, settings) if names else None
    found = engine.probabilities([*conditions.values()], answers, settings) if conditions else []
    return Marginals(posteriors, dict(zip(conditions, found, strict=True)))


def joint(engine: Engine, answers: Sequence[Answer], variables: Sequence[str], settings: Settings) -> Joint:
    if not (names := _jointly(engine, variables, settings)):
        raise ExpertError("name the variables whose joint table you want")
    named = [engine.network.variables[name] for name in names]
    states: list[Sequence[str]] = [each.scale.intervals if each.scale else each.states for each in named]
    return Joint(names, states, engine.joint(names, answers))


def most_probable(
    engine: Engine, answers: Sequence[Answer], variables: Sequence[str], settings: Settings
) -> Combination:
    return engine.most_probable(answers, _jointly(engine, variables, settings) or None)


def standard_errors(posteriors: Posteriors, network: Network, name: str) -> dict[str, float]:
    """A sampler's standard error for each entry of `posteriors[name]`. Empty for other methods."""
    errors, scale = posteriors.standard_errors(name), network.variables[name].scale
    if errors is None:
        return {}
    return dict(zip(posteriors[name], (scale.by_interval(errors) if scale else errors).tolist(), strict=True))


def action_plan(engine: Engine, answers: tuple[Answer, ...]) -> ActionPlan:
    from expert.consultation.questions import unasked, with_unlocked
    from expert.inference.decisions import decide, question_values
    from expert.inference.decisions.diagram import read_in_ranges

    decision, variables = decide(engine, answers), engine.network.variables
    questions = unasked(engine, answers) if decision.name else []
    values = with_unlocked(engine, answers, questions, partial(question_values, engine))
    found = [
        QuestionValue(name, value, variables[name].cost, decision.exact and not read_in_ranges(variables[name]))
        for name, value in values.items()
    ]
    return ActionPlan(decision, sorted(found, key=lambda each: (-each.value, each.name)))


def _diagnosis(engine: Engine, answers: Sequence[Answer], settings: Settings) -> Diagnosis:
    """A hypothesis that waits on an open decision is an error here, where a consultation would leave it out."""
    from expert.consultation.ranking import advice_for, concluded, conclusions, rankings

    network = engine.network
    wanted = dict.fromkeys([*network.hypotheses, *concluded(network, engine.settled(answers))])
    posteriors = engine.posteriors(answers, list(wanted), settings)
    ranked = rankings(network, posteriors)
    urgent = [advice for advice in advice_for(engine, answers, posteriors, ranked) if advice.urgent]
    return Diagnosis(ranked, conclusions(network, posteriors), urgent, posteriors)


def _jointly(engine: Engine, variables: Sequence[str], settings: Settings) -> list[str]:
    """The variables that were named, or else the hypotheses."""
    if settings.method not in (AUTO.method, *EXACT):
        raise ExpertError("--joint and --most-probable are always exact; leave out --method")
    network = engine.network
    return [network.names.variable(_unquoted(text)).name for text in variables] or list(network.hypotheses)


def _unquoted(text: str) -> str:
    return text.strip().strip("`")
