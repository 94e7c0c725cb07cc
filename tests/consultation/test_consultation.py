import copy
import math
import pickle

import pytest

import expert

COLDS = """
HYPOTHESES flu <0.2>, cold <0.5>, allergy <0.3>
EVIDENCE fever "Do you have a fever?"
EVIDENCE sneezing
EVIDENCE throat: fine, sore, raw
IF flu THEN fever <0.9>, sneezing <0.3>, throat IS fine <0.2>, sore <0.5>, raw <0.3>
IF cold THEN fever <0.2>, sneezing <0.8>, throat IS fine <0.3>, sore <0.7>, raw <0>
IF allergy THEN fever <0>, sneezing <0.9>, throat IS fine <0.9>, sore <0.1>, raw <0>
ADVICE flu "Rest."
ADVICE cold "Drink."
"""


@pytest.fixture(scope="module")
def colds():
    return expert.parse(COLDS)


def beliefs(visit):
    return {entry.name: entry.probability for entry in visit.ranking()}


def test_answers_update_the_ranking_by_bayes_rule(colds):
    visit = colds.consult()
    assert [entry.name for entry in visit.ranking()] == ["cold", "allergy", "flu"]
    visit.tell("Fever", True)
    assert beliefs(visit) == pytest.approx({"flu": 0.18 / 0.28, "cold": 0.1 / 0.28, "allergy": 0})
    assert [(each.name, each.text, each.urgent) for each in visit.advice()] == [("flu", "Rest.", False)]


def test_an_uncertain_answer_weighs_the_states(colds):
    visit = colds.consult()
    visit.tell("fever", {"yes": 4, "no": 1})
    assert beliefs(visit)["flu"] == pytest.approx(0.2 * 3.7 / (0.2 * 3.7 + 0.5 * 1.6 + 0.3))


def test_a_later_answer_replaces_an_earlier_one_and_undo_brings_it_back(colds):
    visit = colds.consult("fever")
    visit.tell("fever", False)
    assert beliefs(visit)["flu"] == pytest.approx(0.02 / 0.72)
    visit.undo()
    assert beliefs(visit)["flu"] == pytest.approx(0.18 / 0.28)
    visit.undo()
    with pytest.raises(expert.AnswerError, match="nothing to undo"):
        visit.undo()


def test_a_skipped_question_returns_only_when_forgotten(colds):
    visit = colds.consult("fever")
    visit.tell("fever", None)
    assert (visit.answers, visit.skipped) == ((), ("fever",))
    assert "fever" not in [question.name for question in visit.questions()]
    visit.forget("fever")
    assert "fever" in [question.name for question in visit.questions()]


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("cold", True, expert.ImpossibleEvidence),
        ("fevr", True, expert.AnswerError),
        ("throat", "x", expert.AnswerError),
    ],
)
def test_a_refused_answer_changes_nothing(colds, name, value, error):
    visit = colds.consult({"throat": "raw"})
    answers = visit.answers
    with pytest.raises(error):
        visit.tell(name, value)
    assert visit.answers == answers
    assert beliefs(visit)["flu"] == 1


def test_whatif_keeps_nothing_and_explanations_default_to_the_leaders(colds):
    visit = colds.consult()
    visit.whatif("fever", True)
    assert visit.answers == ()
    assert visit.compare().names == ("cold", "allergy")
    assert visit.how() == visit.how("cold")
    assert visit.why() == visit.why(visit.next_question().name)


def test_a_consultation_can_be_pickled(colds):
    visit = colds.consult("fever")
    visit.next_question()
    assert beliefs(pickle.loads(pickle.dumps(visit))) == beliefs(visit)


def test_a_copy_goes_its_own_way(colds):
    visit = colds.consult("fever")
    copy.copy(visit).tell("sneezing", True)
    visit.undo()
    assert visit.answers == ()


def test_questions_and_hypotheses_stand_for_their_names(colds):
    visit = colds.consult()
    question = visit.next_question()
    visit.skip(question)
    assert visit.skipped == (question.name,)
    assert visit.how(visit.ranking()[1]).name == "allergy"
    for method in (visit.skip, visit.forget, visit.how, visit.why, visit.compare):
        with pytest.raises(expert.ExpertError):
            method(3)


def test_explanations_reuse_the_beliefs_on_the_way(colds, monkeypatch):
    visit = colds.consult()
    visit.explain()
    visit.tell("fever", True)
    visit.tell("sneezing", True)
    monkeypatch.setattr(colds.engine, "posteriors", None)
    assert [step.evidence for step in visit.steps().steps] == pytest.approx([0.28, 0.134 / 0.28])
    assert visit.how("flu").probability == pytest.approx(0.054 / 0.134)


def test_groups_are_ranked_apart_and_yes_no_hypotheses_together():
    visit = expert.parse(
        """
        HYPOTHESES weather: sun <0.3>, rain <0.7>
        HYPOTHESIS flu <0.1> "Influenza"
        HYPOTHESIS cold <0.6>
        EVIDENCE ill (hidden)
        IF flu THEN ill <0.9> ELSE <0.1>
        ADVICE flu "Rest."
        ADVICE cold "Drink."
        """
    ).consult()
    assert [[entry.name for entry in each] for each in visit.rankings()] == [["rain", "sun"], ["cold", "flu"]]
    assert visit.ranking()[-1].title == "Influenza"
    assert [(entry.name, entry.probability) for entry in visit.conclusions()] == [("ill", pytest.approx(0.18))]
    assert [each.text for each in visit.advice()] == ["Drink."]


@pytest.mark.parametrize(
    "setting",
    [
        {"confidence": 95},
        {"confidence": math.nan},
        {"confidence": "high"},
        {"min_gain": -1},
        {"min_lift": math.nan},
        {"max_questions": 2.5},
    ],
)
def test_bad_stop_settings_are_refused(colds, setting):
    with pytest.raises(expert.ExpertError, match="must be"):
        colds.consult(**setting)


def test_changing_a_returned_ranking_leaves_the_consultation_as_it_was():
    visit = expert.parse("HYPOTHESES cold <0.8>, flu <0.2>\nIF flu THEN fever <0.9> ELSE <0.1>").consult()
    visit.rankings()[0].reverse()
    visit.rankings().clear()
    assert [each.name for each in visit.rankings()[0]] == ["cold", "flu"]
