"""Times fairness, monotonicity and equivalence on networks that it trains from a seed.

    PYTHONPATH=build/python python bench/questions.py [--seed N] [--threads N] [--timeout S]

A tolerance is a multiple of the largest change that is found beforehand, by sampling or by an
attack in NumPy. So a claim with a multiple below 1 is false, and one well above 1 should be true.
"""

import argparse
import copy
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import provenn

Answers = Iterator[tuple[str, provenn.Result]]


def applicants(random: np.random.Generator, count: int) -> pd.DataFrame:
    columns = {
        "income": random.uniform(10, 150, count),
        "debt": random.uniform(0, 50, count),
        "age": random.integers(18, 81, count),
        "children": random.integers(0, 6, count),
        "tenure": random.integers(0, 31, count),
        "sex": random.integers(0, 2, count),
        "job": random.choice(["clerk", "farmer", "nurse", "none"], count),
        "home": random.choice(["own", "rent", "other"], count),
    }
    return pd.get_dummies(pd.DataFrame(columns))


def credit(seed: int, options: dict[str, Any]) -> Answers:
    random = np.random.default_rng(seed)
    people = applicants(random, 8000)
    merit = (people.income - 70) / 25 - people.debt / 15 + np.tanh((people.age - 30) / 10)
    merit += people.tenure / 20 - people.children / 5 - people.job_none + people.home_own
    granted = merit + random.logistic(size=len(people)) > 0
    classifier = MLPClassifier((64, 32), early_stopping=True, random_state=seed)
    model = make_pipeline(StandardScaler(), classifier).fit(people, granted)
    domain = provenn.Domain.of(people, one_hot=["job", "home"])

    others = applicants(random, 200_000)
    flipped = others.assign(sex=1 - others.sex)
    seen = abs(model.predict_proba(others) - model.predict_proba(flipped)).max()
    yield "sex changes no class", provenn.fair(model, domain, "sex", **options)
    for multiple in (0.9, 1.25, 1.5):
        result = provenn.fair(model, domain, "sex", tolerance=multiple * seen, **options)
        yield f"sex moves the score by at most {multiple} x {seen:.3f}", result
    yield "rises with income", provenn.monotone(model, domain, rising="income", **options)
    yield "falls with debt", provenn.monotone(model, domain, falling="debt", **options)
    for feature in ("age", "tenure"):
        yield f"rises with {feature}", provenn.monotone(model, domain, rising=feature, **options)


def attacked_difference(models: list[MLPRegressor], lower: Any, upper: Any) -> float:
    """Projected gradient ascent on each output's difference, either way, from ten starts."""
    outputs = models[0].n_outputs_
    aims = np.tile(np.r_[np.eye(outputs), -np.eye(outputs)], (10, 1))

    def value_and_gradient(model: MLPRegressor, values: Any) -> tuple[Any, Any]:
        masks = []
        for weights, biases in zip(model.coefs_[:-1], model.intercepts_, strict=False):
            values = np.maximum(values @ weights + biases, 0)
            masks.append(values > 0)
        gradient = aims @ model.coefs_[-1].T
        for weights, mask in zip(model.coefs_[-2::-1], reversed(masks), strict=True):
            gradient = (gradient * mask) @ weights.T
        return ((values @ model.coefs_[-1] + model.intercepts_[-1]) * aims).sum(1), gradient

    points = np.random.default_rng(0).uniform(lower, upper, (len(aims), len(lower)))
    largest = 0.0
    for step in range(100):
        (own, slope), (other, other_slope) = (value_and_gradient(m, points) for m in models)
        largest = max(largest, (own - other).max())
        stride = 0.15 * 0.96**step * (upper - lower)
        points = np.clip(points + stride * np.sign(slope - other_slope), lower, upper)
    return largest


def compression(seed: int, options: dict[str, Any]) -> Answers:
    images, labels = load_digits(return_X_y=True)
    images = images / 16
    for widths in ((64, 64), (128, 128, 64)):
        model = MLPRegressor(hidden_layer_sizes=widths, max_iter=60, random_state=seed)
        small = copy.deepcopy(model.fit(images, np.eye(10)[labels]))
        for weights in small.coefs_:
            step = abs(weights).max() / 127
            weights[:] = np.round(weights / step) * step
        for radius in (0.02, 0.05, 0.1):
            lower, upper = (np.clip(images[seed] + side * radius, 0, 1) for side in (-1, 1))
            seen = attacked_difference([model, small], lower, upper)
            result = provenn.equivalent(model, small, (lower, upper), tolerance=2 * seen, **options)
            yield f"{widths} at radius {radius}: within 2 x {seen:.4f}", result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--timeout", type=float, default=60)
    options = vars(parser.parse_args())
    seed = options.pop("seed")
    warnings.filterwarnings("ignore", module="sklearn")
    for questions in (credit, compression):
        for claim, result in questions(seed, options):
            print(f"| {claim} | {result.verdict} | {result.seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
