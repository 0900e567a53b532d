"""The Python package on a plant in continuous time."""

import json
import math

import pytest

import provenn as pn

# x is sin(2 pi t) times the start's v, so it is 0 at every sample.
OSCILLATOR = """version 2
const limit = 0.9
period 1
state x = 0
state v in 0.5 .. 1
der x = 2*pi*v
der v = -2*pi*x
property samples: always[0..3] x < limit
property between: always during[0..3] x < limit
"""


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "oscillator.system").write_text(OSCILLATOR)
    return file


@pytest.mark.parametrize(("name", "verdict"), [("samples", "holds"), ("between", "violated")])
def test_the_answer_is_the_command_lines(provenn, file, name, verdict):
    expected = provenn.json("verify-system", file, "--property", name, "--threads", 1)
    result = pn.verify_system(file, name, threads=1, quiet=True)
    assert result.verdict == verdict
    assert json.loads(result.to_json()) == {**expected, "seconds": result.seconds}


def test_a_violation_between_samples_is_replayed(file):
    result = pn.verify_system(file, "between", quiet=True)
    *_, before, last = result.trace
    assert last["step"] == before["step"] < last["time"]
    speed = result.trace[0]["v"]
    assert 0.9 <= last["x"] == pytest.approx(speed * math.sin(2 * math.pi * last["time"]))
    (run,) = pn.simulate(file, replay=result).runs
    for name in ("step", "time", "x", "v"):
        expected = [row[name] for row in result.trace]
        assert [row[name] for row in run] == pytest.approx(expected, abs=1e-9)
    assert pn.verify_system(file, "between", const={"limit": "1.01"}, quiet=True).verdict == "holds"


def test_a_simulation(provenn, file):
    simulation = pn.simulate(file, steps=3, runs=2, seed=1)
    printed = provenn("simulate", file, "--steps", 3, "--runs", 2, "--seed", 1, "--json").stdout
    assert simulation.to_json() == printed
    for run in simulation.runs:
        assert [row["time"] for row in run] == [0, 1, 2, 3]
        assert [row["v"] for row in run] == pytest.approx(4 * [run[0]["v"]])


def test_a_blow_up_is_unknown(file):
    file.write_text("version 2\nperiod 0.4\nstate x = 1\nder x = x^2\nproperty p: always x > 0\n")
    result = pn.verify_system(file, quiet=True)
    assert result.verdict == "unknown"
    assert "grows without bound" in result.reason
    with pytest.warns(UserWarning, match="ends early"):
        assert len(pn.simulate(file).runs[0]) == 3


def test_refusals(file, tmp_path):
    for options in ({"method": "unroll"}, {"write_milp": tmp_path / "samples.lp"}):
        with pytest.raises(pn.InputError, match="differential equation"):
            pn.verify_system(file, "samples", **options)
