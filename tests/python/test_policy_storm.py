"""The JANI reader against Storm: both must find the same values in whole drawn files.

`PROVENN_JANI_SEEDS=100-2000` draws other models, and more.
"""

import json
import os
import re

import jani
import pytest
import stormpy
from random_jani import RandomModel

FIRST, LAST = map(int, os.environ.get("PROVENN_JANI_SEEDS", "0-39").split("-"))


def storm_values(path, model):
    program, properties = stormpy.parse_jani_model(str(path))
    built = stormpy.build_model[stormpy.Rational](program, properties)
    values = []
    for parsed, written in zip(properties, model["properties"], strict=True):
        try:
            result = stormpy.model_checking(built, parsed, only_initial_states=True)
        except RuntimeError as error:
            # Storm does not answer where a reward is 0 everywhere.
            if not re.search("[Rr]eward model for formula", str(error)):
                raise
            values.append(None)
            continue
        best = {"min": min, "max": max}[written["expression"]["fun"]]
        values.append(best(float(result.get_value(state)) for state in built.initial_states))
    return values


def test_storm_finds_the_same_values(provenn, tmp_path):
    values = []
    for seed in range(FIRST, LAST + 1):
        model = RandomModel(seed).model
        path = jani.write_model(tmp_path, model)
        lines = provenn("verify-policy", path, "--json", "--threads", 1).stdout.splitlines()
        for line, expected in zip(lines, storm_values(path, model), strict=True):
            answer = json.loads(line)
            assert answer["verdict"] == "holds", (seed, answer)
            if expected is None:
                continue
            bounds = list(map(float, (answer.get("probability") or answer["expectation"]).values()))
            assert bounds == pytest.approx([expected] * 2, rel=1e-8), (seed, answer["property"])
            values.append(expected)

    # A probability of 0 or 1 survives many a misreading, so enough must lie between.
    assert sum(0 < value < 1 for value in values) > len(values) / 8
    assert {0, 1} < set(values)
