"""What a release wrote opens in this version."""

import csv
import json
import shlex
import shutil

import pytest
from command_line import ROOT

from provenn import Result

RELEASED = ROOT / "tests" / "data" / "released" / "0.1.0"
# The steps of CHANGELOG.md, for questions that must now say what they mean.
UPGRADES = {"normalised.proof": ["--no-nnet-scaling"]}


def rows_of(file):
    with file.open(newline="") as table:
        return list(csv.DictReader(table))


@pytest.mark.parametrize("row", rows_of(RELEASED / "evidence.csv"), ids=lambda row: row["file"])
def test_proofs_counterexamples_and_runs_are_accepted(provenn, monkeypatch, row):
    monkeypatch.chdir(RELEASED)
    question = shlex.split(row["question"]) + UPGRADES.get(row["file"], [])
    assert provenn.check(row["file"], *question).stdout.startswith("accepted")


@pytest.mark.parametrize("file", ["simulation.csv", "simulation.json"])
def test_stored_runs_replay(provenn, file):
    run = provenn("simulate", RELEASED / "parking.system", "--replay", RELEASED / file, "--json")
    stored = (RELEASED / "simulation.json").read_text().splitlines()
    for line, stored_line in zip(run.stdout.splitlines(), stored, strict=True):
        steps = zip(json.loads(line)["trace"], json.loads(stored_line)["trace"], strict=True)
        for step, stored_step in steps:
            assert step == pytest.approx(stored_step)


@pytest.mark.parametrize("line", (RELEASED / "results.jsonl").read_text().splitlines())
def test_results_in_json_open_whole(line):
    stored, result = json.loads(line), Result.from_json(line)
    assert json.loads(result.to_json()) == stored
    assert bool(result) == (stored["verdict"] == "holds")
    answers = {"holds": ("holds", "unsat"), "violated": ("violated", "sat")}
    assert result.to_text().startswith(answers.get(stored["verdict"], stored["verdict"]))
    assert stored["method"] in result.to_html()


def test_a_batch_resumes_from_stored_results(provenn, tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "copy")
    table, results = folder / "table.csv", folder / "batch_results.csv"
    provenn("batch", table, "--expected", table, "--results", results)
    stored = RELEASED / "batch_results.csv"
    assert [row["answer"] for row in rows_of(results)] == [row["answer"] for row in rows_of(stored)]
    # Answers of another version are worked out again, and the file that held them is kept.
    kept = folder / "batch_results.old1.csv"
    assert not kept.exists() or kept.read_bytes() == stored.read_bytes()
