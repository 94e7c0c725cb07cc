import pytest


@pytest.fixture
def check(run, tmp_path):
    def checked(text):
        (tmp_path / "base.rules").write_text(text)
        result = run("check", tmp_path / "base.rules", "--notes")
        assert result.status == 0
        return result.out

    return checked


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("HYPOTHESIS cold <0.5>\nIF cough THEN cold <0.3>", "cough lowers cold from 0.5 to 0.3"),
        ("HYPOTHESIS h <0.1>\nIF a THEN h <0.05>\nIF a AND b THEN h <0.8>", "a points away from h"),
        ("HYPOTHESIS h <0.05>\nIF h THEN e <0.9>\nIF e THEN h <0.08>", "make e common without a reason"),
        ("HYPOTHESIS h <0.1>\nIF a THEN h <0.4>\nIF a AND b THEN h <0.8>", "`b` is used only inside ANDs"),
    ],
)
def test_check_lists_the_exceptions(check, text, expected):
    assert expected in check(text)


def test_rules_that_do_what_they_say_draw_no_warning(check):
    text = """HYPOTHESIS flu <0.1>
        FACTOR vaccinated <0.4>
        EVIDENCE fever
        EVIDENCE aches <0.2>
        IF vaccinated THEN flu <0.03>
        IF fever THEN flu <0.4> ELSE <0.06>
        IF fever AND aches THEN flu <0.7>"""
    assert "warning" not in check(text)
