"""Diagnostic rules: how well they diagnose beside certainty factors, how steadily, and how fast they compile."""

import re
import time
from pathlib import Path

import numpy as np

import expert
from benchmarks.common import report
from benchmarks.gut_numbers import gut_base, moved, posteriors, text_of

CAR = Path(__file__).parent.parent / "tests" / "conformance" / "drafts" / "car.rules"
SHARED = {"high mileage", "overdue service", "engine light", "rough idle", "stalls", "whine", "when braking"}
BASES, FIRST_SEED = 1000, 5000  # the constants were chosen on lower seeds


def run(data: Path | None) -> None:
    report("Compiling diagnostic rules", ["rule base", "rules", "numbers moved", "CPU seconds"], timings())
    jumps, shares = np.array([steadiness(seed) for seed in range(FIRST_SEED, FIRST_SEED + BASES)]).T
    rows = [
        ("numbers that gave way", f"{shares.mean():.1%}"),
        ("bases in which some posterior moved by 0.1", f"{np.mean(jumps >= 0.1):.1%}"),
        ("the largest change of a posterior, median", f"{np.median(jumps):.3f}"),
    ]
    report(f"{BASES:,} bases of 20 gut numbers, one of them then lowered by 0.01", ["", ""], rows)
    if data:
        from benchmarks.authors import FURTHER, TUNED_ON, scores

        for title, sources in (("Sources that the constants were chosen on", TUNED_ON), ("Further sources", FURTHER)):
            found = scores(sources, data / "diagnosis")
            rows = [[*name, *_shown(row)] for name, row in found.items()]
            rows.append(["all", "", *_shown(np.mean([*found.values()], axis=0))])
            report(title, ["source", "style", "certainty factors", "ours", "nothing declared", "log loss"], rows)


def _shown(row):
    return [*(f"{share:.1%}" for share in row[:3]), f"{row[3]:.2f}"]


def timings():
    car = CAR.read_text().partition("\nCASE")[0]
    bases = {
        "car.rules": car,
        "gut numbers, 10 rivals": text_of(*gut_base(1, 100, 10, 40)[:2]),
        "ten copies, each with its own group": copies(car, 10, connected=False),
        "ten copies in one group, sharing seven findings": copies(car, 10, connected=True),
        "exact numbers, 60 rivals": text_of(*gut_base(1, 600, 60, 250, noise=0)[:2]),
        "gut numbers, 28 rivals": text_of(*gut_base(1, 1000, 28, 500, noise=0.05)[:2]),
        "LS and LN, 90 independent diseases": classic_base(),
    }
    expert.parse("IF e THEN h <0.8>")  # so that the first row does not time the imports
    for name, text in bases.items():
        start = time.process_time()
        model = expert.parse(text)
        yield name, text.count("\nIF"), moved(model), f"{time.process_time() - start:.2f}"


def steadiness(seed):
    """How far any posterior moves when one number is lowered by 0.01, and the share of numbers that gave way."""
    rules, prior, cases = gut_base(seed)
    (terms, hypothesis, p), *others = rules
    before, after = (expert.parse(text_of([(terms, hypothesis, each), *others], prior)) for each in (p, p - 0.01))
    change = posteriors(before, cases, len(prior)) - posteriors(after, cases, len(prior))
    return np.abs(change).max(), moved(before) / len(rules)


def classic_base(diseases=90, findings=65, rules=500):
    """Independent diseases with made-up LS and LN. A few findings are signs of dozens of them."""
    rng = np.random.default_rng(0)
    popularity, pairs = 1 / np.arange(3, findings + 3), set()
    while len(pairs) < rules:
        pairs.add((rng.choice(findings, p=popularity / popularity.sum()), rng.integers(diseases)))
    lines = [f"HYPOTHESIS d{d} <{rng.choice([0.0001, 0.001, 0.01, 0.02])}>" for d in range(diseases)]
    for e, d in sorted(pairs):
        lines.append(f"IF s{e} THEN d{d} <LS {rng.choice([5, 10, 50, 90])}, LN {rng.choice([0.01, 0.1, 0.5])}>")
    return "\n".join(lines)


def copies(car, count, connected):
    """Renamed copies of the car rules. Connected, they share one group, and the findings in SHARED."""
    priors = dict(re.findall(r"(\w[\w ]+) <([\d.]+)>", car.partition("fault:")[2].partition("EVIDENCE")[0]))
    findings = re.findall(r"EVIDENCE (.+)", car)
    shared = SHARED if connected else set()
    names = re.compile(r"\b(" + "|".join(sorted([*priors, *findings], key=len, reverse=True)) + r")\b")
    rules, groups = [], []
    for k in range(count):

        def rename(name, k=k):
            return name if name in shared else f"{name} {k}"

        rules += [names.sub(lambda found: rename(found[1]), line) for line in re.findall(r"(?m)^IF .+", car)]
        groups.append(", ".join(f"{h} {k} <{float(p) / (count if connected else 1):g}>" for h, p in priors.items()))
    groups = [", ".join(groups)] if connected else groups
    return "\n".join([*(f"HYPOTHESES fault {k}: {group}" for k, group in enumerate(groups)), *rules])
