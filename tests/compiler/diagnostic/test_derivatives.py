import re

import pytest
from pytest import approx

import expert

BASES = {
    "rivals": """HYPOTHESES a <0.2>, b <0.3>, c <0.1>
        EVIDENCE f <0.25>
        IF e THEN a <0.6>
        IF e AND f THEN a <0.85>
        IF f THEN b <0.5>
        IF g THEN a <0.7>, c <0.35>
        IF f AND NOT g THEN b <0.6>""",
    "several faults": """HYPOTHESIS a <0.1>
        HYPOTHESIS b <0.2>
        HYPOTHESIS c <0.15>
        FACTOR old <0.3>
        IF old THEN a <0.2>
        IF b THEN e <0.7>
        IF c THEN e <0.6>
        OTHERWISE e <0.05>
        IF e THEN a <0.25>
        IF f THEN a <LS 4, LN 0.6>
        IF g AND old THEN a <0.5>""",
    "a chain, with nothing declared": """IF e THEN m <0.8>
        IF m AND f THEN a <0.9>
        IF g THEN b <0.5>
        IF m THEN b <0.3>""",
    "pooled ELSEs of rivals": """HYPOTHESES a <0.2>, b <0.3>, c <0.1>
        IF a THEN e <0.8> ELSE <0.1>
        IF b THEN e <0.6> ELSE <0.2>
        IF a THEN f <0.7> ELSE <0.15>
        IF c THEN f <0.5> ELSE <0.05>
        IF g THEN b <0.5>""",
    "pooled ELSEs of several faults, one finding fitted": """HYPOTHESIS a <0.1>
        HYPOTHESIS b <0.2>
        HYPOTHESIS c <0.15>
        IF a THEN e <0.8> ELSE <0.1>
        IF b THEN e <0.6> ELSE <0.2>
        IF a THEN f <0.7> ELSE <0.15>
        IF b THEN f <0.5> ELSE <0.05>
        IF f THEN c <0.4>
        IF g THEN b <0.5>""",
    "rules that rest on their denials": """HYPOTHESES a <0.02>, b <0.03>, c <0.1>
        IF NOT e AND NOT g THEN b <0.8>
        IF NOT e AND f THEN c <0.6>
        IF f AND NOT g THEN a <0.5>""",
    "weak rules": """HYPOTHESES a <0.2>, b <0.25>, c <0.15>, d <0.1>
        IF e THEN a <0.4>
        IF f THEN b <0.45>
        IF g THEN c <0.3>
        IF h THEN d <0.25>
        IF f AND h THEN a <0.35>
        IF e AND g THEN b <0.3>
        IF e AND f THEN c <0.2>""",
    "weak rules of several faults that share signs": """HYPOTHESIS a <0.2>
        HYPOTHESIS b <0.25>
        HYPOTHESIS c <0.15>
        IF e THEN a <0.35>
        IF e THEN b <0.4>
        IF e THEN c <0.25>
        IF f THEN a <0.3>
        IF g THEN b <0.45>
        IF f THEN c <0.3>""",
    "a clash": """HYPOTHESIS a <0.12>
        EVIDENCE e <0.3>
        IF e THEN a <0.4>
        IF a THEN e <0.9>
        IF f THEN a <0.5>
        IF g THEN a <0.3>""",
}


@pytest.mark.parametrize("name", BASES)
def test_each_slope_is_what_a_change_of_the_number_does(name):
    text, given = BASES[name], "e, f, NOT g"
    slopes = {(each.line, each.value): each.slope for each in expert.parse(text).sensitivity("a", given)}
    for number in re.finditer(r"(?<=[< ])\d[\d.]*", text):
        value, line = float(number[0]), text.count("\n", 0, number.start()) + 1
        low, high = (
            expert.parse(f"{text[: number.start()]}{value * times}{text[number.end() :]}").probability("a", given)
            for times in (0.99, 1.01)
        )
        assert slopes.get((line, value), 0) == approx((high - low) / (0.02 * value), rel=0.03, abs=0.01), (line, value)
