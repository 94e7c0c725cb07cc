"""Names, conditions, answers and rules written as the rule language reads them."""

import math
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache

from expert.errors import AnswerError
from expert.network.conditions import And, Answer, Condition, Not, Reading, Term, Threshold, Weights
from expert.network.scale import Scale
from expert.network.variables import SOMETHING_ELSE, Names, Variable

RESERVED = frozenset({"if", "then", "else", "and", "or", "not", "is", "because"})
STATEMENT_WORDS = (
    *("if", "otherwise", "hypotheses", "hypothesis", "evidence", "factor", "decision", "repair", "table"),
    *("title", "include", "ask", "advice", "slip", "label", "override", "case", "given", "forget", "skip", "expect"),
)
_LINE_END = "[\r\n\x85\u2028\u2029]+"
_CAPITAL_KEYWORDS = frozenset(
    {*map(str.upper, STATEMENT_WORDS), "TOP", "QUESTION", "CHOICE", "ABOVE", "UTILITY", "COST"}
)


@lru_cache(maxsize=1 << 12)
def quote(name: str) -> str:
    """The name, in backticks if any statement could misread it."""
    return name if _is_plain(name) else "`" + re.sub(_LINE_END, " ", name).replace("`", "``") + "`"


def quote_text(text: str) -> str:
    """A title, a question or advice, in quotes and on one line."""
    return '"' + re.sub(_LINE_END, " ", text).replace('"', '""') + '"'


def _is_plain(name: str) -> bool:
    letters = name if name.isascii() else "".join("_" if _is_letter(c) else c for c in name)
    words = letters.lower().split(" ")
    return (
        bool(re.fullmatch(r"\w[\w'-]*+(?: \w[\w'-]*+)*+", letters, re.ASCII))
        and RESERVED.isdisjoint(words)
        and _CAPITAL_KEYWORDS.isdisjoint(letters.split(" "))
        and "given" not in words[1:-1]
        and not (words[0] == "utility" and words[-1][0].isdigit())
    )


def _is_letter(character: str) -> bool:
    return not character.isascii() and unicodedata.category(character)[0] in "LM"


def state_name(variable: Variable, state: int) -> str:
    """One state as a person reads it in a ranking or a table, with no backticks: `flu`, `lights IS dim`."""
    if variable.yes is not None and not variable.faults:
        return variable.name if state == variable.yes else f"NOT {variable.name}"
    if variable.scale:
        return f"{variable.name} {variable.states[state]}"
    return variable.states[state] if variable.is_group else f"{variable.name} IS {variable.states[state]}"


def condition_text(condition: Condition, names: Names) -> str:
    if isinstance(condition, Term):
        return _term_text(condition, names)
    if isinstance(condition, Threshold):
        return f"{quote(condition.variable)} {condition.operator} {condition.value:.15g}"
    if isinstance(condition, Not):
        return f"NOT ({condition_text(condition.operand, names)})"
    parts = [condition_text(operand, names) for operand in condition.operands]
    if isinstance(condition, And):
        return " AND ".join(f"({part})" if " OR " in part else part for part in parts)
    return " OR ".join(parts)


def answer_text(answer: Answer, names: Names) -> str:
    """The answer as it would stand in a GIVEN line."""
    if isinstance(answer, Reading):
        return f"{quote(answer.variable)} = {answer.value:.15g}"
    if isinstance(answer, Weights):
        pairs = zip(names.variables[answer.variable].states, answer.weights, strict=True)
        return f"{quote(answer.variable)} <LR {', '.join(f'{quote(s)}: {w:.15g}' for s, w in pairs)}>"
    ratio = f" <LR {answer.ratio:.15g}>" if math.isfinite(answer.ratio) else ""
    return condition_text(answer.condition, names) + ratio


def _term_text(term: Term, names: Names) -> str:
    variable = names.variables[term.variable]
    name = quote(variable.name)
    if variable.yes is not None and not variable.faults and len(term.states) == 1:
        return name if variable.yes in term.states else f"NOT {name}"
    others = set(range(len(variable.states))) - term.states
    if variable.scale and others and (ranges := _ranges_text(name, variable.scale, term.states)):
        return ranges
    if len(others) == 1 and len(term.states) > 1:
        return _state_text(variable, others.pop(), names, "NOT ")
    return " OR ".join(_state_text(variable, state, names) for state in sorted(term.states))


def _state_text(variable: Variable, state: int, names: Names, negation: str = "") -> str:
    """A hypothesis in a group stands alone, as authors write it, unless its name also means something else."""
    word = variable.states[state]
    with suppress(AnswerError):
        if variable.is_group and word != SOMETHING_ELSE and names.find_bare(word) == (variable, state):
            return negation + quote(word)
    return f"{quote(variable.name)} IS {negation}{quote(word)}"


def _ranges_text(name: str, scale: Scale, states: frozenset[int]) -> str:
    """Comparisons for each run of intervals. Empty if the states tell one density from another, as none can."""
    count, runs = len(scale.cuts) + 1, []
    inside = {state % count for state in states}
    if len(states) < len(inside) * len(scale.densities):
        return ""
    firsts, lasts = (sorted(each for each in inside if each + step not in inside) for step in (-1, 1))
    for first, last in zip(firsts, lasts, strict=True):
        low = [f"{name} {'>' if cut.above else '>='} {cut.value:.15g}" for cut in scale.cuts[:first][-1:]]
        high = [f"{name} {'<=' if cut.above else '<'} {cut.value:.15g}" for cut in scale.cuts[last : last + 1]]
        runs.append(" AND ".join(low + high))
    return " OR ".join(runs)
