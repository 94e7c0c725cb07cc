"""Rule bases as authors of four styles would write them, read off half of some labelled cases, scored on the rest.

Every finding of a test case is answered, mostly with "no". `python -m benchmarks fit --data FOLDER` shows the scores.
"""

import numpy as np
import pandas as pd

import expert
from benchmarks.gut_numbers import posteriors, text_of


def labelled(folder, *names, drop=()):
    """Cases of the 20 commonest hypotheses. Every state but a column's commonest is a yes/no finding."""
    frame = pd.concat([pd.read_csv(folder / f"{name}.csv", dtype=str) for name in names], ignore_index=True)
    frame = frame.drop(columns=list(drop))
    counts = frame["disease"].value_counts()
    frame = frame[frame["disease"].isin(counts[counts >= 12].index[:20])]
    truth = pd.factorize(frame.pop("disease"), sort=True)[0]
    return np.array([frame[c] == state for c in frame for state in frame[c].value_counts().index[1:]]).T, truth


def simulated(folder, name, seed, among=60):
    """Cases of 15 similar diseases, drawn from a likelihood table."""
    shows = pd.read_csv(folder / f"{name}.csv", index_col=0).drop(columns="prior").to_numpy()
    rng = np.random.default_rng(seed)
    alike = np.argsort(-(shows @ shows[rng.integers(len(shows))]) / np.linalg.norm(shows, axis=1))[:among]
    shows = shows[rng.choice(alike, 15, replace=False)]
    truth = rng.choice(15, 6000, p=rng.dirichlet([4] * 15))
    return (rng.random((6000, shows.shape[1])) < shows[truth])[:, shows.max(0) > 0], truth


TUNED_ON = {
    "symcat": lambda folder: simulated(folder, "symcat-801", 0),
    "soybean": lambda folder: labelled(folder, "soybean-train", "soybean-test"),
    "ddxplus patients": lambda folder: labelled(folder, "ddxplus-patients", drop=["presenting"]),
}
FURTHER = {
    "dermatology": lambda folder: labelled(folder, "dermatology", drop=["age"]),
    "zoo": lambda folder: labelled(folder, "zoo"),
    "other symcat diseases": lambda folder: simulated(folder, "symcat-300", 11),
    "ddxplus table": lambda folder: simulated(folder, "ddxplus", 12, among=20),
}


def gut(hits, cases):
    return float(np.clip(round(20 * (hits + 0.5) / (cases + 1)) / 20, 0.05, 0.95))


def meets(seen, terms):
    return np.all([seen[:, e] == value for e, value in terms], axis=0)


def signs(seen, truth):
    """Up to six single findings for each hypothesis."""
    for h in range(truth.max() + 1):
        hits, cases = seen[truth == h].sum(0), seen.sum(0)
        best = np.argsort(-hits / (cases + (truth == h).sum()), kind="stable")
        good = [e for e in best if hits[e] >= 3 and gut(hits[e], cases[e]) >= max(0.15, 1.5 * (truth == h).mean())]
        yield from ((((e, True),), h, gut(hits[e], cases[e])) for e in good[:6])


def pictures(seen, truth):
    """Up to three ANDs for each hypothesis, each for cases that the earlier ones missed."""
    for h in range(truth.max() + 1):
        left, written = truth == h, set()
        for _ in range(3):
            terms, inside = [], np.ones(len(truth), bool)
            while len(terms) < 2 or (len(terms) < 3 and (truth[inside] == h).sum() < 0.85 * inside.sum()):
                hits = seen[inside & left].sum(0)
                worth = hits / (hits + seen[inside & (truth != h)].sum(0) + 0.3 * left.sum() + 1e-9)
                worth[terms] = -1
                terms.append(int(worth.argmax()))
                inside &= seen[:, terms[-1]]
            p = gut((truth[inside] == h).sum(), inside.sum())
            if (inside & left).sum() >= 3 and p >= 0.3 and frozenset(terms) not in written:
                written.add(frozenset(terms))
                yield tuple((e, True) for e in sorted(terms)), h, p
            left &= ~inside


def mixed(seen, truth):
    return [*signs(seen, truth), *pictures(seen, truth)]


def flowchart(seen, truth):
    """A rule for each leaf of a decision tree."""
    from sklearn.tree import DecisionTreeClassifier

    learner = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=2 * (truth.max() + 1), min_samples_leaf=3, random_state=0
    )
    tree, waiting = learner.fit(seen, truth).tree_, [(0, ())]
    while waiting:
        node, terms = waiting.pop()
        if tree.children_left[node] < 0:
            here = np.bincount(truth[meets(seen, terms)])
            yield terms, int(here.argmax()), gut(here.max(), here.sum())
        else:
            e = int(tree.feature[node])
            waiting += [
                (tree.children_left[node], (*terms, (e, False))),
                (tree.children_right[node], (*terms, (e, True))),
            ]


STYLES = {"signs": signs, "pictures": pictures, "mixed": mixed, "flowchart": flowchart}


def certainty_factors(rules, seen, prior):
    """MYCIN's combination, 1 − ∏ (1 − p). On a flowchart, this is the flowchart itself."""
    doubt = np.ones((len(seen), len(prior)))
    for terms, h, p in rules:
        doubt[:, h] *= 1 - p * meets(seen, terms)
    return 1 - doubt + 1e-6 * prior


def scores(sources, folder, split=0):
    """By source and style: top-1 for certainty factors, for us, and for us with nothing declared; and our log loss."""
    found = {}
    for source, make in sources.items():
        seen, truth = make(folder)
        order = np.random.default_rng(split).permutation(len(truth))
        known, new = order[: len(order) // 2], order[len(order) // 2 :][:1500]
        prior = (np.bincount(truth[known], minlength=truth.max() + 1).clip(1) / len(known)).round(3)
        prior[prior.argmax()] += 1 - prior.sum()
        for style, write in STYLES.items():
            rules = list(write(seen[known], truth[known]))
            ours, bare = (posteriors(expert.parse(text_of(rules, p)), seen[new], len(prior)) for p in (prior, None))
            right = [each.argmax(1) == truth[new] for each in (certainty_factors(rules, seen[new], prior), ours, bare)]
            found[source, style] = [
                *np.mean(right, axis=1),
                -np.log(ours[range(len(new)), truth[new]].clip(1e-6)).mean(),
            ]
    return found
