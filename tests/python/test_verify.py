"""The contract of `provenn verify` and `provenn inspect`: output, exit status and limits."""

import os
import re
import signal
import subprocess
from fractions import Fraction

import growth
import pytest
from command_line import BRAKING, EVERYDAY, FAILS, HOLDS, ROOT, braking_specification


def test_the_answer_is_on_stdout_and_its_meaning_on_stderr(provenn):
    run = provenn("verify", BRAKING, HOLDS)
    assert run.stdout == "unsat\n"
    assert run.stderr.startswith("The property holds")
    assert provenn("verify", BRAKING, HOLDS, "--quiet").stderr == ""
    assert "method: " in provenn("verify", BRAKING, HOLDS, "--verbose").stderr


def test_a_counterexample_has_the_competitions_form(provenn):
    number = r"-?\d+\.\d+"
    form = rf"sat\n\(\(X_0 {number}\)\n \(X_1 {number}\)\n \(Y_0 {number}\)\n \(Y_1 {number}\)\)\n"
    assert re.fullmatch(form, provenn("verify", BRAKING, FAILS).stdout)


def test_outputs_are_right_where_doubles_would_cancel(provenn, tmp_path):
    # y = relu(x + 1e20) - 1e20
    header = "2,1,1,1,\n1,1,1,\n0,\n-9,\n9,\n0,0,\n1,1,\n"
    (network := tmp_path / "cancel.nnet").write_text(header + "1,\n1e20,\n1,\n-1e20,\n")
    (specification := tmp_path / "point.vnnlib").write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real) (assert (= X_0 3))"
    )
    assert provenn.json("verify", network, specification)["counterexample"]["outputs"] == [3]


def test_json(provenn):
    result = provenn.json("verify", BRAKING, FAILS)
    counterexample = result.pop("counterexample")
    assert set(result) == {
        *("format", "verdict", "rigorous", "arithmetic"),
        *("method", "seconds", "warnings", "statistics"),
    }
    assert (result["format"], result["verdict"], result["rigorous"]) == (1, "violated", True)
    assert counterexample["float32"] is True
    assert 60 <= counterexample["inputs"][0] <= 100
    assert counterexample["outputs"][1] >= counterexample["outputs"][0]


def test_a_counterexample_that_is_no_double_is_given_exactly(provenn, tmp_path):
    specification = braking_specification(tmp_path, "(= (* 3 X_0) 1)", "(= X_1 0.1)")
    result = provenn.json("verify", BRAKING, specification)
    assert result["exact"]["inputs"] == ["1/3", "1/10"]
    outputs = [float(Fraction(value)) for value in result["exact"]["outputs"]]
    assert outputs == result["counterexample"]["outputs"]
    assert result["counterexample"]["float32"] is False

    run = provenn("verify", BRAKING, specification)
    assert run.stdout.startswith("sat\n((X_0 0.3333333333333333)\n (X_1 0.1)\n")
    assert "real-valued" in run.stderr
    assert "printed rounded" in run.stderr


@pytest.mark.parametrize("method", ["auto", "input-split", "neuron-split"])
def test_expect_sets_the_exit_status(provenn, method):
    provenn("verify", BRAKING, HOLDS, "--method", method, "--expect", "holds")
    provenn("verify", BRAKING, FAILS, "--method", method, "--expect", "violated")
    assert provenn("verify", BRAKING, HOLDS, "--expect", "violated", status=1).stdout == "unsat\n"
    provenn("verify", BRAKING, HOLDS, "--expect", "holds", "--timeout", 0, status=1)


def test_one_thread_and_one_seed_repeat(provenn):
    question = (EVERYDAY / "onnx/torch_mlp.onnx", EVERYDAY / "vnnlib/torch_mlp_a.vnnlib")
    first, second = (
        provenn.json("verify", *question, "--threads", 1, "--seed", 7) | {"seconds": 0}
        for _ in range(2)
    )
    assert first == second


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([BRAKING], "NETWORK SPEC"),
        ([HOLDS, BRAKING], "network comes first"),
        ([BRAKING, "absent.vnnlib"], "absent.vnnlib: no such file"),
        ([BRAKING, HOLDS, "--timeout", "soon"], "timeout must be a number"),
        ([BRAKING, HOLDS, "--timeout", "nan"], "timeout must be a number"),
        ([BRAKING, HOLDS, "--threads", "1.5"], "whole number"),
        ([BRAKING, HOLDS, "--seed=-1"], "from 0 up"),
        ([BRAKING, HOLDS, "--method", "guess"], "input-split"),
        ([BRAKING, HOLDS, "--expect", "maybe"], "holds"),
        ([BRAKING, HOLDS, "--fast"], "--fast"),
        ([HOLDS, "--network", BRAKING], "NAME=FILE"),
    ],
)
def test_bad_usage(provenn, arguments, cause):
    assert cause in provenn.refuses("verify", *arguments)


def test_the_timeout_covers_reading(provenn, tmp_path):
    os.mkfifo(silent := tmp_path / "silent.onnx")
    assert provenn("verify", silent, HOLDS, "--timeout", 0.1).stdout == "timed-out\n"


def test_the_memory_limit_gives_unknown(provenn):
    result = provenn.json("verify", BRAKING, HOLDS, "--memory", 0.0001)
    assert result["verdict"] == "unknown"
    assert "memory" in result["reason"]


def test_ctrl_c_gives_unknown(provenn, tmp_path):
    os.mkfifo(silent := tmp_path / "silent.onnx")
    # Opening the pipe returns once the program has begun to read it.
    with provenn.start("verify", silent, HOLDS) as process, silent.open("w"):
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=600)
    assert (process.returncode, stdout) == (0, "unknown\n")
    assert "interrupted" in stderr


def test_nnet_scaling_applies_the_header(provenn, tmp_path):
    scaled = tmp_path / "scaled.nnet"
    scaled.write_text(BRAKING.read_text().replace("\n1.0,1.0,1.0,\n", "\n0.1,1.0,1.0,\n"))
    assert provenn.json("verify", scaled, HOLDS, "--nnet-scaling")["verdict"] == "violated"
    assert provenn.json("verify", scaled, HOLDS, "--no-nnet-scaling")["verdict"] == "holds"


def test_inspect(provenn):
    text = provenn("inspect", BRAKING).stdout
    assert "X_0 to X_1" in text
    assert "3 Relu" in text
    assert provenn.json("inspect", BRAKING)["neurons"] == {"Relu": 3}


def test_inspect_lists_what_is_unsupported(provenn):
    unsupported = provenn.json("inspect", EVERYDAY / "onnx/model_03.onnx")["unsupported"]
    assert [node["operator"] for node in unsupported] == ["RandomNormalLike"]


@pytest.mark.parametrize("command", ["verify", "radius", "range", "inspect", "batch", "supports"])
def test_the_manual_has_every_option(provenn, command):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    options = set(re.findall(r"--[a-z][a-z-]+", provenn(command, "--help").stdout))
    assert len(options) > 1
    assert {option for option in options if option not in manual} == set()


def test_an_outside_project_builds_against_the_installed_library(build, tmp_path):
    def run(*command):
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    prefix, outside = tmp_path / "prefix", tmp_path / "outside"
    run("cmake", "--install", build, "--prefix", prefix)
    example = ROOT / "examples/library"
    run("cmake", "-S", example, "-B", outside, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", outside)
    answers = run(outside / "braking_distance", BRAKING)
    assert answers.startswith("5 m: unsat\n10 m: unsat\n15 m: unsat\n20 m: sat\n")
    assert run(prefix / "bin/provenn", "verify", BRAKING, HOLDS) == "unsat\n"


def test_rounding_does_not_pile_up_over_a_hundred_layers(provenn, tmp_path):
    answer = provenn.json(*growth.layers(tmp_path, 100), "--timeout", 120)
    assert (answer["verdict"], answer["method"]) == ("holds", "bounds")
