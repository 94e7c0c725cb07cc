import itertools
import random

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import expert
from benchmarks.gut_numbers import gut_base, posteriors, text_of
from tests.support.true_models import KINDS, rule_base

seeds, kinds = st.integers(0, 10**6), st.sampled_from(KINDS)


def tables(model):
    return {name: node.distribution.expanded() for name, node in model.network.nodes.items()}


@given(seeds, kinds)
@example(10288, "chain")  # these two need the last try, from tables that say nothing
@example(10483, "dependent")
def test_every_statement_holds_and_nothing_is_impossible(seed, kind):
    lines, statements = rule_base(seed, kind)
    model = expert.parse("\n".join(lines))
    for statement in statements:
        assert model.probability(statement.event, statement.given or None) == pytest.approx(
            statement.probability, abs=1e-6
        )
    assert all(table.min() > 0 for name, table in tables(model).items() if name in model.variables)


@given(seeds, kinds)
def test_the_order_of_the_lines_changes_nothing(seed, kind):
    lines, _ = rule_base(seed, kind)
    first, second = (
        tables(expert.parse("\n".join(each))) for each in (lines, random.Random(seed).sample(lines, len(lines)))
    )
    assert first.keys() == second.keys()
    assert all(np.allclose(first[name], second[name], rtol=0, atol=1e-9) for name in first)


def test_the_order_does_not_change_which_numbers_move(conformance):
    text = (conformance / "drafts" / "respiratory.rules").read_text().partition("\nCASE")[0]
    lines = text.replace(",\n", ",").splitlines()
    first, second = (tables(expert.parse("\n".join(each))) for each in (lines, lines[::-1]))
    assert all(np.allclose(first[name], second[name], rtol=0, atol=1e-9) for name in first)


@given(
    st.sampled_from([0.01, 0.1, 0.3]),
    st.floats(1.5, 3),
    st.lists(st.sampled_from(["a", "b", "NOT c", "rare", "exposed", "step"]), min_size=2, max_size=4, unique=True),
)
def test_each_term_of_a_lone_rule_points_toward_its_conclusion(prior, lift, terms):
    model = expert.parse(f"""
        HYPOTHESIS h <{prior}>
        EVIDENCE a
        EVIDENCE b
        EVIDENCE c
        EVIDENCE rare <0.1>
        EVIDENCE sign
        EVIDENCE step (hidden)
        FACTOR exposed <0.2>
        IF sign THEN step <0.9>
        OTHERWISE <0.05>
        IF {" AND ".join(terms)} THEN h <{prior * lift}>""")
    for term in terms:
        assert model.probability("h", f"NOT ({term})") < prior < model.probability("h", term)


def diagnosis(rules, prior, cases):
    return posteriors(expert.parse(text_of(rules, prior)), cases, len(prior))


@pytest.mark.parametrize("seed", range(8))
def test_renaming_and_reordering_change_nothing(seed):
    rules, prior, cases = gut_base(seed)
    rng = np.random.default_rng(seed)
    finding, hypothesis = rng.permutation(cases.shape[1]), rng.permutation(len(prior))
    renamed = [(tuple((finding[e], v) for e, v in terms[::-1]), hypothesis[h], p) for terms, h, p in rules[::-1]]
    after = diagnosis(renamed, prior[np.argsort(hypothesis)], cases[:, np.argsort(finding)])
    assert after[:, hypothesis] == pytest.approx(diagnosis(rules, prior, cases)[:, :-1], abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_rivals_that_no_rule_tells_apart_keep_their_odds(seed):
    rules, prior, cases = gut_base(seed)
    found = diagnosis(rules, [*(0.8 * prior), 0.15, 0.05], cases)
    assert found[:, 5] == pytest.approx(3 * found[:, 6], rel=1e-6)


def test_few_gut_numbers_move_and_each_is_reported():
    count = 0
    for seed in range(20):
        rules, prior, _ = gut_base(seed)
        model = expert.parse(text_of(rules, prior))
        reported = {note.location.line for note in model.notes if note.topic == "moved"}
        for line, (terms, h, p) in enumerate(rules, 2):
            given = ", ".join("NOT " * (not value) + f"s{e}" for e, value in terms)
            assert (abs(model.probability(f"d{h}", given) - p) > 1e-6) == (line in reported)
        count += len(reported)
    assert count <= 0.05 * 20 * 20


@pytest.mark.parametrize("seed", range(4))
def test_an_assumed_prior_lets_each_rule_raise_its_conclusion(seed):
    rules = gut_base(seed, count=8)[0]
    model = expert.parse(text_of(rules))
    assert all(model.probability(f"d{h}") < p for _, h, p in rules)


def test_silence_does_not_favour_an_unknown_fault():
    signs = [f"s{i}" for i in range(12)]
    model = expert.parse("\n".join(f"IF {sign} THEN h{i % 4} <0.8>" for i, sign in enumerate(signs)))
    silent = model.probability("(something else)", ", ".join(f"NOT {sign}" for sign in signs))
    assert silent < 1.2 * model.probability("(something else)")


@pytest.mark.parametrize("condition", ["a", "a AND b", "c AND NOT a"])
def test_little_changes_when_a_number_crosses_the_prior(condition):
    text = "HYPOTHESES h <0.3>, g <0.3>, f <0.4>\nIF b THEN h <0.7>\nIF c THEN g <0.8>\nIF {} THEN h <{}>"
    below, above = (expert.parse(text.format(condition, p)) for p in (0.299, 0.301))
    for answers in itertools.product(*((name, f"NOT {name}") for name in "abc")):
        given = ", ".join(answers)
        assert above.probability("h", given) == pytest.approx(below.probability("h", given), abs=0.05), given
