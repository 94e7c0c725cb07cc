"""Where a consultation stands after some answers. A position never changes, so undoing is going back to one."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from propcache.api import cached_property

from expert.answers.given import answers_of
from expert.consultation.questions import Agenda
from expert.consultation.ranking import Advised, Ranking, advice_for, concluded, conclusions, likely, rankings
from expert.consultation.repairing import changed, in_order, steps_left
from expert.errors import TooLarge
from expert.inference.engine import Engine
from expert.inference.results import Posteriors
from expert.inference.settings import AUTO, Settings
from expert.language.statements import Forget, Given, Skip
from expert.network.conditions import Answer, answered, replacing
from expert.network.variables import SOMETHING_ELSE

if TYPE_CHECKING:
    from expert.inference.decisions import Decision
    from expert.troubleshooting.steps import Steps


@dataclass(frozen=True)
class Position:
    engine: Engine
    answers: tuple[Answer, ...] = ()
    skipped: tuple[str, ...] = ()  # asked, and not known
    settings: Settings = AUTO
    unexplained: tuple[Answer, ...] = ()  # outcomes of repairs that the rules call impossible, and so no evidence

    @cached_property
    def posteriors(self) -> Posteriors:
        """Of the hypotheses and the intermediate conclusions."""
        wanted = concluded(self.engine.network, self.engine.settled(self.answers))
        return self.engine.posteriors(self.answers, wanted, self.settings)

    @cached_property
    def rankings(self) -> list[Ranking]:
        return rankings(self.engine.network, self.posteriors)

    @property
    def conclusions(self) -> Ranking:
        return conclusions(self.engine.network, self.posteriors)

    @property
    def advice(self) -> list[Advised]:
        return advice_for(self.engine, self.answers, self.posteriors, self.rankings)

    @property
    def nothing_likely(self) -> bool:
        """Whether there are hypotheses, and none that is listed is likely."""
        ranked = self.rankings
        return bool(ranked) and all(entry.name == SOMETHING_ELSE for entry in likely(ranked))

    @property
    def replied(self) -> set[str]:
        """The variables that have an answer of their own, or are not known."""
        return {*answered(self.answers), *answered(self.unexplained), *self.skipped}

    @cached_property
    def closed(self) -> tuple[str, ...]:
        """What is not to be asked or tried, although `answers` has nothing on it."""
        if not self.engine.network.repairs:
            return self.skipped
        return (*self.skipped, *answered(self.unexplained), *changed(self.engine.network, self.answers))

    @cached_property
    def steps(self) -> Steps:
        """In a model with repairs, the questions and repairs that could come next, cheapest first."""
        return steps_left(self.engine, self.answers, self.closed)

    @cached_property
    def agenda(self) -> Agenda:
        return Agenda(self.engine, self.answers, self.closed)

    @cached_property
    def decision(self) -> Decision | None:
        if not self.engine.network.utilities:
            return None
        from expert.inference.decisions import decide

        return decide(self.engine, self.answers)

    def checked(self) -> Position:
        """Itself, unless the answers contradict the model or leave a decision half taken."""
        _ = self.posteriors
        with suppress(TooLarge):  # the answers may be sound even so
            _ = self.decision
        return self

    def after(self, step: Given | Forget | Skip, *, confirmed: bool = False) -> Position:
        """One line of a case. `confirmed` accepts a reading that no density makes plausible."""
        network, position = self.engine.network, self
        if isinstance(step, Given):
            return self.told(answers_of(step.reports, network, confirmed=confirmed))
        for name in step.names:
            variable = network.names.bare(name.text)[0].name
            position = position.skipping(variable) if isinstance(step, Skip) else position.forgetting(variable)
        return position

    def told(self, news: Iterable[Answer]) -> Position:
        if not self.engine.network.repairs:
            return self._with(news)
        findings, repairs = in_order(self.engine.network, self.answers, tuple(news))
        position = self
        for answer in repairs:
            position = position.forgetting(answer.variables[0])
        position = position._with(findings)
        if not repairs or not self.engine.impossible((*position.answers, *repairs)):
            return position._with(repairs)
        for answer in repairs:  # what came of a repair is a fact, even where the rules cannot explain it
            if self.engine.impossible((*position.answers, answer)):
                position = replace(position, unexplained=(*position.unexplained, answer))
            else:
                position = position._with([answer])
        return position

    def _with(self, news: Iterable[Answer]) -> Position:
        answers, seen = self.answers, {answer.variables for answer in self.answers}
        for answer in news:
            answers = replacing(answers, answer) if answer.variables in seen else (*answers, answer)
            seen.add(answer.variables)
        return replace(self, answers=answers, skipped=tuple(name for name in self.skipped if (name,) not in seen))

    def skipping(self, name: str) -> Position:
        """Not knowing replaces an earlier answer, as any other reply would."""
        answers = tuple(answer for answer in self.answers if answer.variables != (name,))
        return replace(self.forgetting(name), answers=answers, skipped=tuple(dict.fromkeys((*self.skipped, name))))

    def forgetting(self, name: str) -> Position:
        """Without any answer that mentions the variable."""
        answers, unexplained = (
            tuple(answer for answer in some if name not in answer.variables)
            for some in (self.answers, self.unexplained)
        )
        skipped = tuple(each for each in self.skipped if each != name)
        return replace(self, answers=answers, skipped=skipped, unexplained=unexplained)
