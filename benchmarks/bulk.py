"""A million cases from CSV to CSV, and `model.batch` beside scikit-learn's CategoricalNB."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import expert
from benchmarks.common import report, seconds

FINDINGS, HYPOTHESES, STATES = 40, 20, 3
WORDS = ("absent", "mild", "severe")  # single characters would be read much faster than real cells
# The command reports its own peak, since a child's figure from the system can include its parent's memory.
COMMAND = """
import sys
from expert.cli.main import main
status = main(sys.argv[1:])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
sys.exit(status)
"""


def run(data: Path | None) -> None:
    rng = np.random.default_rng(0)
    tables = rng.dirichlet(np.ones(STATES), (FINDINGS, HYPOTHESES))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.csv"
        path.write_text(_likelihood_table(tables, range(STATES)))
        _in_memory(expert.load(path), tables, rng.integers(STATES, size=(200_000, FINDINGS)))
        path.write_text(_likelihood_table(tables, WORDS))
        _csv_to_csv(path, tables, rng)


def _likelihood_table(tables, states):
    header = ["fault", *(f"f{f} = {s}" for f in range(FINDINGS) for s in states)]
    rows = ([f"h{h}", *map(repr, tables[:, h].ravel().tolist())] for h in range(HYPOTHESES))
    return "\n".join(",".join(row) for row in (header, *rows))


def _peer(tables):
    from sklearn.naive_bayes import CategoricalNB

    peer = CategoricalNB(fit_prior=False, min_categories=STATES)
    peer.fit(np.zeros((HYPOTHESES, FINDINGS), dtype=int), np.arange(HYPOTHESES))
    peer.feature_log_prob_ = list(np.log(tables))
    return peer


def _in_memory(model, tables, codes):
    import pandas
    import polars

    peer, rows = _peer(tables), []
    theirs, expected = seconds(lambda: peer.predict_proba(codes))
    arrays = {f"f{f}": codes[:, f] for f in range(FINDINGS)}
    texts = {name: [("0", "1", "2")[code] for code in column.tolist()] for name, column in arrays.items()}
    forms = {
        "the same integer matrix": arrays,
        "pandas categoricals": pandas.DataFrame(texts, dtype="category"),
        "pandas strings": pandas.DataFrame(texts),
        "Polars strings": polars.DataFrame(texts),
        "lists of strings": texts,
    }
    for form, cases in forms.items():
        ours, got = seconds(lambda cases=cases: model.batch(cases))
        np.testing.assert_allclose(got, expected, atol=1e-9)
        rows.append([form, f"{ours * 1e3:.0f} ms", f"{theirs * 1e3:.0f} ms", f"{theirs / ours:.1f}×"])
    title = f"model.batch: {len(codes):,} cases, {FINDINGS} findings, {HYPOTHESES} hypotheses"
    report(title, ["answers as", "expert", "CategoricalNB on integers", "ratio"], rows)


def _csv_to_csv(model, tables, rng, count=1_000_000, block=20_000):
    cases, output = model.with_name("cases.csv"), model.with_name("ranked.csv")
    codes = rng.integers(STATES, size=(block, FINDINGS))
    answers = [",".join(WORDS[code] for code in row) for row in codes.tolist()]
    with cases.open("w") as file:
        file.write(",".join(["id", *(f"f{f}" for f in range(FINDINGS))]) + "\n")
        file.writelines(f"{row},{answers[row % block]}\n" for row in range(count))
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", COMMAND, "batch", model, cases, "-o", output])
    taken = time.perf_counter() - start
    got = np.loadtxt(output, delimiter=",", skiprows=1 + count - block, usecols=range(2, 2 + HYPOTHESES))
    np.testing.assert_allclose(got, _peer(tables).predict_proba(codes), rtol=1e-7)
    row = [f"{count:,}", f"{taken:.1f} s", f"{int(peak) / 1000:.0f} MB"]
    report("expert batch, from CSV to CSV", ["rows", "time", "peak memory"], [row])
