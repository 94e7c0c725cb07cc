"""The limits of docs/limits.md that no one module's tests own, each through the command."""

import io
import shutil

import pytest

from expert import limits


def lines(pattern, count):
    return "".join(pattern.format(i) + "\n" for i in range(count))


def names(pattern, count):
    return ", ".join(pattern.format(i) for i in range(count))


def wide_bif():
    variables = lines("variable p{} {{ type discrete [1] {{ a }}; }}", 62)
    return (
        variables
        + lines("probability (p{}) {{ table 1; }}", 61)
        + f"probability (p61 | {names('p{}', 61)}) {{ table 1; }}"
    )


def wide_table():
    return lines("EVIDENCE p{}", 27) + f"TABLE p26 GIVEN {names('p{}', 26)}\n  {names('yes', 26)}: 0.5 0.5\n"


CASES = {
    "rule base": ("m.rules", lambda: "#" * limits.RULES_BYTES + "\n", ["query"], "16 MB"),
    "table": ("m.rules", wide_table, ["query"], "50,000,000"),
    "states": ("m.uai", lambda: "BAYES 1 2000001 1 1 0 1 1", ["query"], "2,000,000"),
    "parents": ("m.bif", wide_bif, ["query"], "60"),
    "cell": ("m.csv", lambda: f"d,a\n{'x' * 140_000},0.5\n", ["query"], "131,072"),
    "header": ("c.csv", lambda: "title\n" * 101 + "d,a\nx,1\ny,0\n", ["learn", "--hypothesis", "d"], "`d`"),
    "hypotheses": ("c.csv", lambda: "d,a\n" + lines("h{},yes", 1001), ["learn", "--hypothesis", "d"], "1,000"),
    "arrows": ("m.rules", lambda: lines("IF f{} THEN h <0.7>", 3001), ["show", "-o", "m.svg"], "3,000"),
}


@pytest.mark.parametrize(("file", "text", "command", "named"), CASES.values(), ids=CASES)
def test_input_past_a_limit_is_refused(run, tmp_path, monkeypatch, file, text, command, named):
    if "m.svg" in command and not shutil.which("dot"):
        pytest.skip("needs Graphviz")
    monkeypatch.chdir(tmp_path)
    (tmp_path / file).write_text(text())
    result = run(*command, file)
    assert result.status == 2
    assert named in result.err
    assert [path.name for path in tmp_path.iterdir()] == [file]


def test_a_model_too_large_to_read_back_is_not_written(run, tmp_path, monkeypatch):
    monkeypatch.setattr("expert.formats.saving._MOST_ENTRIES", 100)
    result = run("convert", "car", tmp_path / "car.bif")
    assert result.status == 2
    assert "100" in result.err
    assert not list(tmp_path.iterdir())


def test_learn_leaves_out_a_finding_with_too_many_states(run, tmp_path):
    (tmp_path / "c.csv").write_text("d,a,b\n" + lines("x,yes,s{0}\ny,no,s{0}", 201) * 5)
    assert "the limit is 200" in run("learn", tmp_path / "c.csv", "--hypothesis", "d").err


def test_a_piped_line_has_a_limit(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("y" * 100_001))
    assert "limit of 100,000 characters" in run("consult", "car").err
