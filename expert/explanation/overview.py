"""`explain`: the ranking, the evidence for and against what leads it, and the advice."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from expert.consultation.ranking import Advised, Ranked, Ranking, advice_for, conclusions, rankings
from expert.explanation.citations import Subject
from expert.explanation.inquiry import Inquiry, Result
from expert.explanation.surprise import Misfit, misfit
from expert.explanation.weights import How, hows

if TYPE_CHECKING:
    from expert.inference.decisions import Decision

_MOST_LEADERS, _CONTENDER = 4, 0.25


@dataclass(frozen=True)
class Explanation(Result):
    title: str
    answers: tuple[str, ...]
    rankings: list[Ranking]
    conclusions: Ranking  # the intermediate ones
    leaders: list[How]
    misfit: Misfit | None
    advice: list[Advised]
    decision: "Decision | None"


def explain(inquiry: Inquiry) -> Explanation:
    inquiry.need_hypotheses()
    network, beliefs = inquiry.network, inquiry.beliefs(inquiry.answers)
    ranked = rankings(network, beliefs)
    subjects = [Subject.of(network, each.variable, each.state) for ranking in ranked for each in _in_front(ranking)]
    return Explanation(
        title=network.title,
        answers=tuple(map(inquiry.text, inquiry.given)),
        rankings=ranked,
        conclusions=conclusions(network, beliefs),
        leaders=hows(inquiry, subjects),
        misfit=misfit(inquiry),
        advice=advice_for(inquiry.engine, inquiry.given, beliefs, ranked),
        decision=inquiry.decision(inquiry.answers),
        accuracy=inquiry.accuracy,
    )


def _in_front(ranking: Ranking) -> list[Ranked]:
    """The leader, and the next few if they are probable enough."""
    return ranking[:1] + [each for each in ranking[1:_MOST_LEADERS] if each.probability >= _CONTENDER]
