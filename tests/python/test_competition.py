"""VNN-COMP's scripts, and the benchmark runner."""

import csv
import gzip
import os
import re
import subprocess
import sys

import pytest
from command_line import BRAKING, EXAMPLES, FAILS, HOLDS, ROOT, braking_specification
from measure import measure
from network_reader import single, variable
from replay import replays


@pytest.fixture
def script(build):
    def run(name, *arguments):
        command = [ROOT / "scripts/vnncomp" / name, *arguments]
        environment = os.environ | {"PROVENN_BUILD": str(build)}
        return subprocess.run(command, env=environment, check=False).returncode

    return run


@pytest.fixture
def compete(script, tmp_path):
    def run(network, specification, timeout="300.0"):
        results = tmp_path / "results.txt"
        assert script("prepare_instance.sh", "v1", "category", network, specification) == 0
        instance = ("v1", "category", network, specification, results, timeout)
        assert script("run_instance.sh", *instance) == 0
        return results.read_text()

    return run


def test_the_results_file(compete):
    assert compete(BRAKING, HOLDS) == "unsat\n"
    assert compete(BRAKING, HOLDS, timeout="0") == "timeout\n"
    assert compete("absent.onnx", HOLDS) == "error\n"
    answer, _, counterexample = compete(BRAKING, FAILS).partition("\n")
    assert answer == "sat"
    assert replays({"": BRAKING}, FAILS, counterexample)


def test_two_networks_come_as_one_argument(compete):
    networks = str([("slow", str(BRAKING)), ("fast", str(BRAKING))])
    assert compete(networks, EXAMPLES / "monotonic.vnnlib") == "unsat\n"


def test_a_query_of_type_float32_is_answered_over_the_reals(compete, tmp_path):
    specification = tmp_path / "smooth.vnnlib"
    specification.write_text(
        "(vnnlib-version <2.0>)"
        "(declare-network f (declare-input X float32 [1]) (declare-output Y float32 [1]))"
        "(assert (<= 0 X[0] 1)) (assert (> Y[0] 2))"
    )
    network = tmp_path / "smooth.onnx"
    network.write_bytes(single("Tanh", variable(1)).SerializeToString())
    assert compete(network, specification) == "unsat\n"


def test_a_counterexample_that_rounding_destroys_is_not_reported(provenn, compete, tmp_path):
    # No float32 is 0.2, which is exactly what the network gives here over the reals.
    specification = braking_specification(tmp_path, "(= X_0 X_1 0)", "(= Y_0 0.2)")
    counterexample = provenn.json("verify", BRAKING, specification)["counterexample"]
    assert counterexample["survives_rounding"] is False
    assert compete(BRAKING, specification) == "unknown\n"


@pytest.mark.parametrize("name", ["install_tool.sh", "prepare_instance.sh", "run_instance.sh"])
def test_another_version_of_the_contract_is_refused(script, name):
    assert script(name, "v2") == 2


@pytest.mark.parametrize(
    ("distance", "speed", "verdict"),
    [("60", "40", True), ("59.999999999999999999", "40", False), ("100", "0", False)],
)
def test_replay_has_no_tolerance(distance, speed, verdict):
    assert replays({"": BRAKING}, FAILS, f"((X_0 {distance}) (X_1 {speed}))") is verdict


def test_memory_is_that_of_the_child_alone():
    assert measure(["true"], patience=600).peak_megabytes < 10
    assert measure([sys.executable, "-c", "b'x' * 10**8"], patience=600).peak_megabytes > 100


def test_a_tool_that_overruns_is_killed():
    assert measure(["sleep", "600"], patience=0.2).killed


def test_the_runner_compares_replays_and_runs_peers(provenn, tmp_path):
    (tmp_path / "instances.csv").write_text(f"{BRAKING},{HOLDS},60\n{BRAKING},{FAILS},60\n")
    expected = tmp_path / "expected.csv"
    expected.write_text(f"{BRAKING},{HOLDS},unsat\n{BRAKING},{FAILS},sat\n")
    command = [sys.executable, ROOT / "bench/run.py", tmp_path, "--program", provenn.path]
    results = tmp_path / "results.csv"
    options = ["--peer", "optimist=echo unsat", "--results", results, "--speed-up"]
    summary = subprocess.check_output([*command, *options], text=True)
    assert "optimist took" in summary
    assert "on the 1 instances that both solved" in summary
    assert re.search(r"(?m)^all +1: [\d.]+x", summary)
    rows = csv.DictReader(results.read_text().splitlines())
    ours = [
        (r["answer"], r["replays"]) for r in rows if (r["tool"], r["threads"]) == ("provenn", "1")
    ]
    assert ours == [("unsat", ""), ("sat", "yes")]

    expected.write_text(f"{BRAKING},{HOLDS},sat\n")
    assert subprocess.run([*command, "--rows", "1"], check=False).returncode == 1


def test_the_runner_unpacks_a_model_with_two_names_to_one_file(provenn, tmp_path):
    (tmp_path / "braking.onnx.gz").write_bytes(gzip.compress(BRAKING.read_bytes()))
    networks = [("slow", "braking.onnx.gz"), ("fast", "braking.onnx.gz")]
    (tmp_path / "instances.csv").write_text(f'"{networks}",{EXAMPLES / "monotonic.vnnlib"},60\n')
    command = [sys.executable, ROOT / "bench/run.py", tmp_path, "--program", provenn.path]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "provenn unsat" in run.stderr
