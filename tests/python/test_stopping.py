"""Timeouts, memory limits and Ctrl-C hold in every client, and what is then reported is true."""

import json
import os
import resource
import signal
import subprocess
import sys

import pytest
from command_line import BRAKING, EXAMPLES, HOLDS
from network_reader import ints, single, variable

import provenn as pn

PARKING = EXAMPLES / "parking.system"


@pytest.fixture
def pipe(tmp_path):
    """Nobody ever writes to it."""
    os.mkfifo(tmp_path / "stalled")
    return tmp_path / "stalled"


def test_a_stalled_pipe_ends_at_the_timeout(provenn, pipe):
    for question in ["verify", pipe, HOLDS], ["verify-system", pipe], ["verify-policy", pipe]:
        assert provenn.json(*question, "--timeout=0.2")["verdict"] == "timed-out"
    assert "time limit" in provenn.refuses("simulate", pipe, "--timeout=0.2")
    assert "time limit" in provenn.refuses("simulate", PARKING, "--replay", pipe, "--timeout=0.2")
    assert "time limit" in provenn.check(pipe, BRAKING, HOLDS, "--timeout=0.2", status=2).stderr


def test_so_it_does_in_python(pipe):
    assert pn.verify_system(pipe, timeout=0.2).verdict == "timed-out"
    assert "time limit" in pn.simulate(PARKING, replay=pipe, timeout=0.2, quiet=True).warnings[0]
    for listing in pn.list_properties, pn.policy_properties:
        with pytest.raises(pn.InputError, match="time limit"):
            listing(pipe, timeout=0.2)


@pytest.mark.parametrize("function", ["list_properties", "policy_properties", "verify_system"])
def test_ctrl_c_ends_a_wait_in_python(pipe, function):
    script = f"""import provenn, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
provenn.{function}({str(pipe)!r})"""
    process = subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE)
    with process, pipe.open("w"):  # This returns once the reader is there.
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]


@pytest.mark.parametrize("limit", ["--timeout=0", "--memory=0.001"])
def test_every_property_gets_its_line(provenn, limit):
    lines = provenn("verify-system", PARKING, limit, "--json").stdout.splitlines()
    assert [json.loads(line)["property"] for line in lines] == pn.list_properties(PARKING)


def test_memory_that_the_system_refuses_is_a_limit(provenn, tmp_path):
    def restrict():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))

    huge = tmp_path / "huge.onnx"
    huge.write_bytes(single("Expand", variable(2), ints([1 << 25, 2])).SerializeToString())
    table = tmp_path / "table.csv"
    table.write_text(f"{huge},{HOLDS}\n")
    for words, status in (
        (["verify", huge, HOLDS], 0),
        (["batch", table], 0),
        (["inspect", huge], 2),
    ):
        command = [provenn.path, *words]
        run = subprocess.run(
            command, capture_output=True, text=True, preexec_fn=restrict, check=False
        )
        assert run.returncode == status, run.stderr
        assert "memory ran out" in run.stdout + run.stderr


@pytest.mark.parametrize("claim", ["at[40]", "always[38..40]"])
def test_an_undecided_system_claims_no_step_that_it_has_not_proved(provenn, tmp_path, claim):
    """The bound is met exactly by smooth functions, so no step of the window is ever proved."""
    file = tmp_path / "test.system"
    file.write_text(
        "state x in 0.1 .. 0.9\nstate y = 0\nnext x = 1 - abs(2*x - 1)\n"
        "next y = sin(9*x)^2 + cos(9*x)^2\n"
        f"property p: {claim} y <= 1"
    )
    result = provenn.json("verify-system", file, "--timeout=1")
    assert result["verdict"] in ("timed-out", "unknown")
    assert result["proved"] == 0
