"""Rules with NOT: flowcharts, whose denials are the usual answers, and short rules that rest on a denial."""

import numpy as np
import pytest

import expert
from benchmarks.fit import CAR
from benchmarks.gut_numbers import posteriors, text_of


@pytest.mark.parametrize("questions", [5, 15])
def test_the_first_yes_decides_a_flowchart(questions):
    noes = [(e, False) for e in range(questions)]
    rules = [((*noes[:h], (h, True)), h, 0.9) for h in range(questions)] + [(noes, questions, 0.9)]
    model = expert.parse(text_of(rules, np.full(questions + 1, 1 / (questions + 1))))
    cases = np.random.default_rng(0).random((500, questions)) < 0.15
    leaves = np.column_stack([cases, np.ones(500)]).argmax(axis=1)
    assert posteriors(model, cases, questions + 1).argmax(axis=1).tolist() == leaves.tolist()


@pytest.mark.parametrize("split", [2, 3])
def test_a_long_path_that_is_slow_to_reach_its_number_keeps_its_findings_rare(data, split):
    pytest.importorskip("sklearn")
    from benchmarks.authors import TUNED_ON, scores

    found = scores({"soybean": TUNED_ON["soybean"]}, data / "diagnosis", split)
    flowchart, ours, undeclared, _ = found["soybean", "flowchart"]
    assert min(ours, undeclared) > flowchart - 0.04


def test_only_the_finding_that_rules_keep_denying_becomes_common():
    """`NOT cranks AND NOT low resting voltage` says that engines usually crank, and not that voltages are often low."""
    model = expert.parse(CAR.read_text())
    assert model.probability("cranks") > 0.5
    assert model.probability("low resting voltage") < 0.25
    assert model.probability("low charging voltage") < 0.25
