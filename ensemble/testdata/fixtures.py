"""Write the scikit-learn results that the stack and the measures are tested against.

Run with scikit-learn installed: python ensemble/testdata/fixtures.py
"""

import json
from pathlib import Path

import numpy as np
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

ROOT = Path(__file__).resolve().parents[2]


def regression(classes: int) -> dict[str, object]:
    """Fit a weighted, penalised logistic regression on random rows."""
    rng = np.random.default_rng(classes)
    rows, penalty = 60, 0.05
    y = rng.integers(classes, size=rows)
    x = (rng.normal(size=(classes, 4))[y] + rng.normal(size=(rows, 4))).round(2)
    weight = rng.uniform(0.2, 2, size=rows).round(2)
    model = LogisticRegression(C=1 / (penalty * weight.sum()), tol=1e-12, max_iter=10_000)
    model.fit(x, y, sample_weight=weight)
    return {
        "x": x.tolist(),
        "class": y.tolist(),
        "weight": weight.tolist(),
        "penalty": penalty,
        "weights": model.coef_.tolist(),
        "bias": model.intercept_.tolist(),
    }


def measures() -> dict[str, object]:
    """Measure random verdicts, whose probabilities have many ties."""
    rng = np.random.default_rng(0)
    ai = np.arange(300) >= 200
    probability = (1 / (1 + np.exp(-rng.normal(3 * ai - 1.5, 1.3)))).round(2)
    generators = ["a", "b", "c"]
    written = rng.choice(generators, size=100, p=[0.6, 0.3, 0.1])
    guessed = rng.choice([*generators, "d", "unknown"], size=100)
    named = np.where(rng.random(100) < 0.6, written, guessed)
    false_positives, recall, _ = metrics.roc_curve(ai, probability, drop_intermediate=False)
    balanced = np.where(ai, 2, 1)
    return {
        "probability": probability.tolist(),
        "written": [""] * 200 + written.tolist(),
        "named": [""] * 200 + named.tolist(),
        "auroc": metrics.roc_auc_score(ai, probability),
        "recall": recall[false_positives <= 0.01].max(),
        "brier": metrics.brier_score_loss(ai, probability, sample_weight=balanced),
        "f1": metrics.f1_score(written, named, labels=generators, average="macro"),
        "precision": metrics.precision_score(written, named, labels=[*generators, "d"], average="micro"),
    }


def write(package: str, fixture: object) -> None:
    """Store a fixture in a package's testdata."""
    path = ROOT / package / "testdata" / "sklearn.json"
    path.write_text(json.dumps(fixture, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    write("ensemble", [regression(2), regression(3)])
    write("internal/evaluate", measures())
