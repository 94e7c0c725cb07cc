"""One consultation, as front ends and programs hold it: the answers so far, and what follows from them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

from expert import limits
from expert.answers.given import answer_json, is_unknown, read_answers, unknown_in
from expert.consultation import saved_case
from expert.consultation.next_step import ConsultationPolicy, Stop
from expert.consultation.position import Position
from expert.consultation.questions import Question
from expert.consultation.ranking import Advised, Ranked, Ranking, best_first
from expert.consultation.repairing import Cost
from expert.errors import AnswerError, ExpertError, Note, TooLarge
from expert.files import PathLike, read_text
from expert.inference.engine import Engine
from expert.inference.results import Posteriors
from expert.network.conditions import Answer, answered

if TYPE_CHECKING:
    from expert.inference.decisions import Decision

Told = str | Mapping[str, Any] | Sequence[Answer] | None
UNSAID: Any = object()
_FEW_FINDINGS = 30


class Said(tuple[Answer, ...]):
    """The answers in force, in the order in which they were given."""

    position: Position

    def as_json(self) -> list[dict[str, Any]]:
        """What `Consultation.replay` takes. The questions that were not known come last, with the value null."""
        network, skipped = self.position.engine.network, self.position.skipped
        texts = {name: f"{name} ({'declined' if name in network.repairs else 'not known'})" for name in skipped}
        unknown = [{"name": name, "value": None, "text": text} for name, text in texts.items()]
        return [*(answer_json(answer, network) for answer in self), *unknown]


@dataclass
class _Change:
    """One step that `undo` can take back. `asked` is None until it is needed, since finding it costs an inference."""

    before: Position
    replied: set[str]
    asked: int | None


class Consultation:
    """Holds only its answers; the model is shared. Reading never changes it, and nor does a call that raises."""

    def __init__(
        self,
        engine: Engine,
        given: Told = None,
        *,
        source: str | None = None,
        slip: float | None = None,
        **settings: Any,
    ) -> None:
        if not (engine.network.hypotheses or engine.network.utilities):
            raise ExpertError("this model names nothing to diagnose; load it with hypotheses=[...] or --hypothesis")
        engine = with_slip(engine, slip)
        self.engine, self.slip = engine, slip
        self.source = source  # the model's path, which a saved case includes
        self.policy, self.position = ConsultationPolicy(**settings), Position(engine)
        self._history: tuple[_Change, ...] = ()
        self._step: Question | Stop | None = None  # the policy's choice for this position, once it is known
        self._known: dict[tuple[Answer, ...], Posteriors] = {}  # earlier posteriors, which explanations reuse
        if given is not None:
            self.tell(given, asked=False)

    def __repr__(self) -> str:
        return f"<Consultation with {len(self.answers)} answers>"

    @property
    def answers(self) -> Said:
        said = Said((*self.position.answers, *self.position.unexplained))
        said.position = replace(self.position)
        return said

    @property
    def skipped(self) -> tuple[str, ...]:
        return self.position.skipped

    @property
    def asked(self) -> int:
        """How many replies were to the question that was due. Any other finding was volunteered."""
        return sum(map(self._count, self._history))

    @property
    def posteriors(self) -> Posteriors:
        """Of the hypotheses and intermediate conclusions. Its `.exact` says whether they are."""
        return self.position.posteriors

    def tell(self, finding: Told, value: Any = UNSAID, *, asked: bool | None = None) -> None:
        """tell("fever", True), or anything that `given` takes. None is "don't know". Replaces an earlier answer.

        `asked` says whether this replies to a question. By default it does if it is about the question that is due.
        """
        given = finding if value is UNSAID else {name_of(finding): value}
        position, replied = self._after(self.position, given)
        self._move(position, replied, asked)

    def replay(self, replies: Iterable[Mapping[str, Any]]) -> None:
        """Add many replies for the price of one inference. Each has a `name` and a `value`.

        One that was `volunteered` is not counted as asked, and the members of a group count once if they stand
        together. An implausible reading must be `confirmed`.
        """
        position, asked, network, last_group = self.position, 0, self.engine.network, None
        news: list[Answer] = []  # told together, which is quicker
        for reply in replies:
            name, value, confirmed = str(reply["name"]), reply["value"], bool(reply.get("confirmed"))
            is_line = value is True and name not in network.variables and not network.names.candidates(name)
            given = name if is_line else {name: value}
            if network.repairs or is_unknown(value):  # these depend on what was said before them
                position, news = self._after(position.told(news), given, confirmed)[0], []
            else:
                news += read_answers(given, network, confirmed=confirmed)
            if not reply.get("volunteered"):
                group = network.group_of.get(name)
                asked, last_group = asked + (group is None or group is not last_group), group
        self._move(position.told(news), set(), asked)

    def skip(self, name: str) -> None:
        """The answer is not known, so the question is not asked again."""
        self.tell(name, None)

    def forget(self, name: str) -> None:
        """Take back what was said about a variable. It may then be asked again."""
        self._move(self.position.forgetting(self._variable(name)), set(), 0)

    def undo(self) -> None:
        """Go back to before the last tell, skip or forget."""
        if not self._history:
            raise AnswerError("there is nothing to undo")
        self.position, self._history, self._step = replace(self._history[-1].before), self._history[:-1], None

    def ranking(self) -> Ranking:
        """Every hypothesis, best first."""
        return best_first(chain.from_iterable(self.position.rankings))

    def rankings(self) -> list[Ranking]:
        """Each group apart, and the yes/no hypotheses in one list."""
        return [Ranking(each) for each in self.position.rankings]  # copies, which the caller may change

    def conclusions(self) -> Ranking:
        """The intermediate conclusions, best first."""
        return self.position.conclusions

    def advice(self) -> list[Advised]:
        return self.position.advice

    def nothing_likely(self) -> bool:
        """Whether no hypothesis is likely, so that the leader is no diagnosis."""
        return self.position.nothing_likely

    def wants_complaint(self) -> bool:
        """Whether to open with "what is wrong?": nothing is said yet, and there are too many findings to go through."""
        findings = sum(variable.askable for variable in self.engine.network.variables.values())
        return findings > _FEW_FINDINGS and not (self.position.answers or self.skipped)

    def questions(self) -> list[Question]:
        """All that could be asked now, best first."""
        return self.policy.questions(self.position)

    def expected_cost(self) -> Cost:
        """In a model with repairs: from here to the cure, following the consultation. It has `.exact`."""
        return self.policy.expected_cost(self.position)

    def next_question(self, *, go_on: bool = False) -> Question | None:
        """None when it is time to stop; `stop` then says why. With `go_on`, None only if no question tells anything."""
        if go_on:
            return self.policy.question(self.position)
        step = self._next_step()
        return step if isinstance(step, Question) else None

    def stop(self) -> Stop | None:
        """Why there is no next question, or None while there is one."""
        step = self._next_step()
        return step if isinstance(step, Stop) else None

    def decision(self) -> Decision | None:
        """The best action given the answers, or None if the model has no utilities."""
        return self.position.decision

    def as_case(self) -> str:
        """The answers as a CASE that expects the present result, to paste into the rule base."""
        return saved_case.case_text(self.position, self.asked, self.slip)

    def save(self, path: PathLike) -> None:
        """Write a CASE that `expert test` runs and `resume` reads. Only a saved consultation is ever replaced."""
        saved_case.save(self.as_case(), self.source, path)

    def resume(self, path: PathLike) -> list[Note]:
        """Add the answers of a saved CASE. Returns a note on each that the model no longer takes."""
        return self._take_up(read_text(path, limits.RULES_BYTES), os.fspath(path))

    def _take_up(self, text: str, path: str) -> list[Note]:
        case, asked, slip, _ = saved_case.read_saved(text, path)
        slip = slip if self.slip is None else self.slip
        engine = with_slip(self.engine, slip)
        start = replace(self.position, engine=engine)
        positions, stale = saved_case.replay(case, start)
        if engine is not self.engine:
            self._known = {}
            self._history = tuple(replace(each, before=replace(each.before, engine=engine)) for each in self._history)
        self.engine, self.slip, self.position = engine, slip, start
        changes: list[_Change] = []
        for left, position in zip(range(len(positions), 0, -1), positions, strict=True):
            # The file has only the total asked. The last answers count one each, and the first takes any surplus.
            count = None if asked is None else min(max(asked - left + 1, 0), 1 if changes else asked)
            changes.append(_Change(replace(self.position), position.replied - self.position.replied, count))
            self.position = position
        self._history, self._step = (*self._history, *changes), None
        return stale

    def on(self, engine: Engine) -> tuple[Self, list[Note]]:
        """The same consultation on another version of the model, and a note on each answer that it no longer takes."""
        other = type(self)(engine, source=self.source, slip=self.slip, **asdict(self.policy))
        return other, other._take_up(self.as_case(), "<answers>")

    def _next_step(self) -> Question | Stop:
        if self._step is None:
            self._step = self.policy.next_step(self.position, 0 if self.policy.max_questions is None else self.asked)
        return self._step

    def _count(self, change: _Change) -> int:
        if change.asked is None:
            due = None
            with suppress(TooLarge):
                due = self.policy.question(replace(change.before))
            change.asked = int(due is not None and not change.replied.isdisjoint(due.names))
        return change.asked

    def _after(self, position: Position, given: Told, confirmed: bool = False) -> tuple[Position, set[str]]:
        """The position after some replies, and the variables that they are about."""
        news = read_answers(given, self.engine.network, confirmed=confirmed)
        unknown = unknown_in(given, self.engine.network)
        for name in unknown:
            position = position.skipping(name)
        return position.told(news), {*answered(news), *unknown}

    def _move(self, position: Position, replied: set[str], asked: int | None) -> None:
        if position == self.position:
            return
        self._known[position.answers] = position.checked().posteriors
        if asked is None and isinstance(self._step, Question):
            asked = not replied.isdisjoint(self._step.names)
        self._history += (_Change(replace(self.position), replied, asked),)  # a copy has no cached results
        self.position, self._step = position, None

    def _variable(self, name: str) -> str:
        return self.engine.network.names.bare(name_of(name))[0].name


def with_slip(engine: Engine, slip: float | None) -> Engine:
    """The engine for this chance of a wrong answer. None leaves it to the model."""
    if slip is not None and not (isinstance(slip, int | float) and 0 <= slip < 0.5):
        raise ExpertError(f"slip must be 0 or more and under 0.5, such as 0.03, not {slip!r}")
    return engine if slip is None or slip == engine.network.slip else engine.with_slip(slip)


def name_of(named: object) -> str:
    """A question or a ranked hypothesis may stand for its name."""
    return named.name if isinstance(named, Question | Ranked) else str(named)
