"""Recurrent models in a system, against onnxruntime on the whole sequence."""

import json
import os
import subprocess

import numpy as np
import pytest
from network_reader import floats, ints, model, node, onnxruntime_session, single, variable, weights
from onnx import helper
from random_recurrent import FEATURES, Recurrent

SEED, ROUNDS = int(os.getenv("PROVENN_SEED", "0")), int(os.getenv("PROVENN_ROUNDS", "300"))


@pytest.fixture
def system(tmp_path):
    def write(network, text):
        (tmp_path / "net.onnx").write_bytes(network.SerializeToString())
        (tmp_path / "test.system").write_text(f'network net = "net.onnx"\n{text}')
        return tmp_path / "test.system"

    return write


def outputs_on(seed, sequence):
    """The model's last output, from a twin whose time axis is as long as the sequence."""
    twin = Recurrent(seed, len(sequence))
    session = onnxruntime_session(twin.model.SerializeToString())
    x = np.expand_dims(floats(sequence), 1 - twin.time_axis)
    return twin.last_outputs(session.run(None, {"x": x}))


def test_a_model_is_refused_or_is_its_last_output_at_every_step(provenn, system):
    text = f"choose x in zeros({FEATURES}) - 2 .. zeros({FEATURES}) + 2\nlet y = net(x)\n"
    read = refused = 0
    for seed in range(SEED, SEED + ROUNDS):
        drawn = Recurrent(seed)
        command = [provenn.path, "simulate", system(drawn.model, text), "--steps=11", "--json"]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            assert run.returncode == 2 and drawn.tricks, f"seed {seed}: {run.stderr}"
            refused += 1
            continue
        # In a file of one fixed length, the length is a constant like any other.
        is_constant = {"scaled", "counted"} | ({"positional"} if drawn.declared == 1 else set())
        if drawn.declared != "time" and set(drawn.tricks) & is_constant:
            lengths = [drawn.declared]
        else:
            lengths = [1, 2, 5, 12]
        trace = json.loads(run.stdout)["trace"]
        for length in lengths:
            expected = outputs_on(seed, [step["x"] for step in trace[:length]])
            assert trace[length - 1]["y"] == pytest.approx(expected, abs=2e-4), f"seed {seed}"
        read += 1
    assert min(read, refused) > ROUNDS / 5


def recurrent(**tensors):
    nodes = [node("RNN", "x w r", "- y", hidden_size=2)]
    return nodes, {"w": weights(1, 2, 2), "r": weights(1, 2, 2), **tensors}


def test_the_result_says_which_networks_remember(provenn, system, tmp_path):
    (tmp_path / "plain.onnx").write_bytes(single("Relu", variable(2)).SerializeToString())
    nodes, tensors = recurrent(x=variable("T", 1, 2))
    text = 'network plain = "plain.onnx"\nlet y = plain(net(1, 2))\nproperty p: at[3] y[0] <= 1\n'
    file = system(model(nodes, **tensors), text)
    assert provenn.json("verify-system", file)["remembers"] == {"net": True, "plain": False}
    stderr = provenn("verify-system", file, "--report", tmp_path / "page.html").stderr
    assert "`net` remembers" in stderr and "`plain` does not remember" in stderr
    assert "`plain` does not remember" in (tmp_path / "page.html").read_text()


def test_a_model_of_two_inputs_does_not_lose_its_memory_silently(provenn, system):
    nodes, tensors = recurrent(a=variable(1, 1, 1), b=variable(1, 1, 1))
    network = model([node("Concat", "a b", "x", axis=2), *nodes], **tensors)
    assert (
        "start anew" in provenn("simulate", system(network, "let y = net(1, 2)"), status=2).stderr
    )


def test_a_symbolic_axis_in_a_system_needs_its_size(provenn, system):
    network = single("ReduceSum", variable("batch", "window"), ints([1]))
    file = system(network, "let y = net(1, 2, 3)[0]\nproperty p: always y == 6")
    assert "--axes window=SIZE" in provenn("verify-system", file, status=2).stderr
    assert provenn.json("verify-system", file, "--axes=window=3")["verdict"] == "holds"


@pytest.mark.parametrize(
    ("operator", "defined", "undefined", "cause"),
    [
        ("Sqrt", "1 .. 2", "-1 .. 2", "root of a negative"),
        ("Log", "1 .. 2", "0 .. 2", "logarithm"),
        ("Reciprocal", "1 .. 2", "0 .. 2", "divides by zero"),
    ],
)
@pytest.mark.parametrize("claim", ["always y <= 9", "at[2] x <= 9", "always[0..3] tanh(y) <= 2"])
def test_a_network_that_is_undefined_on_a_run_is_a_modelling_error(
    provenn, system, operator, defined, undefined, cause, claim
):
    network, text = (
        single(operator, variable(1)),
        "choose x in {}\nlet y = net(x)[0]\nproperty p: {}",
    )
    file = system(network, text.format(defined, claim))
    assert provenn.json("verify-system", file)["verdict"] == "holds"
    file = system(network, text.format(undefined, claim.replace("y <= 9", "x <= 9")))
    assert cause in provenn("verify-system", file, status=2).stderr


def test_a_guarded_call_may_be_undefined_elsewhere(provenn, system):
    text = "choose x in -1 .. 2\nlet y = if x >= 1 then net(x)[0] else 0\nproperty p: at[1] y <= 2"
    assert (
        provenn.json("verify-system", system(single("Sqrt", variable(1)), text))["verdict"]
        == "holds"
    )


def test_a_recurrent_operator_inside_control_flow_is_refused(provenn, system):
    nodes, tensors = recurrent(x=variable(1, 1, 2), always=np.array(True))
    branch = helper.make_graph(nodes, "branch", [], [helper.make_empty_tensor_value_info("y")])
    network = model(
        [node("If", "always", "z", then_branch=branch, else_branch=branch)], 17, "z", **tensors
    )
    assert "inside it" in provenn("simulate", system(network, "let y = net(1, 2)"), status=2).stderr


@pytest.mark.parametrize(
    ("last", "is_stepwise"),
    [
        ([node("RMSNormalization", "all scale", "y")], True),
        ([node("RMSNormalization", "all scale", "y", axis=0)], False),
        ([node("CumSum", "all zero", "y")], False),
        ([node("Einsum", "all", "y", equation="tdbh->dbh")], False),
        ([node("SplitToSequence", "all", "s"), node("SequenceAt", "s zero", "y")], False),
    ],
)
def test_no_operator_reads_other_time_steps(provenn, system, last, is_stepwise):
    _, tensors = recurrent(x=variable("T", 1, 2), scale=weights(2), zero=ints(0))
    nodes = [node("RNN", "x w r", "all", hidden_size=2), *last]
    file = system(model(nodes, opset=23, **tensors), "let y = net(1, 2)\n")
    run = subprocess.run(
        [provenn.path, "simulate", file, "--steps=2"], capture_output=True, text=True, check=False
    )
    assert run.returncode == (0 if is_stepwise else 2), run.stderr
    assert is_stepwise or "time" in run.stderr
