"""Each limit of docs/limits.md that no other test reaches."""

import gzip
import subprocess

import numpy as np
import onnx
import pytest
from command_line import BRAKING, EXAMPLES, HOLDS
from network_reader import floats, ints, model, node, single, variable, weights
from onnx import TensorProto, helper

X = variable(1)
PARKING = EXAMPLES / "parking.system"


@pytest.mark.parametrize(("level", "cause"), [(9, "750 times its size"), (1, "1 GiB or more")])
def test_the_size_after_decompression(provenn, tmp_path, level, cause):
    bomb = tmp_path / "bomb.vnnlib.gz"
    bomb.write_bytes(gzip.compress(b" " * 2**22, level) * 2**10)
    assert cause in provenn.refuses("verify", BRAKING, bomb)


def subgraph(nodes, inputs, outputs):
    return helper.make_graph(
        nodes,
        "inner",
        [helper.make_tensor_value_info(name, TensorProto.INT64, []) for name in inputs.split()],
        [helper.make_empty_tensor_value_info(name) for name in outputs.split()],
    )


def loops(count, depth):
    loop = []
    for level in range(depth):
        body = subgraph(loop, f"i{level} c{level} s{level}", f"c{level} s{level}")
        if loop:
            body.output[1].name = loop[0].output[0]
        loop = [node("Loop", "count - x", f"y{level}", body=body)]
    return model(loop, outputs=f"y{depth - 1}", x=X, count=ints(count))


def branches(depth):
    """Protobuf's own classes refuse to copy a model this deep, so it is built in place."""
    network = model([], x=X, c=np.array(True))
    graph = network.graph
    for _ in range(depth):
        branch = graph.node.add(op_type="If", input=["c"], output=["y"])
        graph = branch.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
        graph.output.add(name="y")
    graph.node.add(op_type="Relu", input=["x"], output=["y"])
    return network


def recurrence(steps):
    return single("RNN", variable(steps, 1, 1), weights(1, 1, 1), weights(1, 1, 1))


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (single("Relu", variable(2**14, 2**13 + 1)), "the limit is 134217728 elements"),
        (single("Tile", X, ints([2**27 + 1])), "too large"),
        (single("Relu", variable(*[1] * 65)), "65 axes; the limit is 64"),
        (single("Unsqueeze", X, ints(range(10**5))), "the limit is 64"),
        (loops(10**5 + 1, 1), "more than 100000 times"),
        (loops(10**5, 3), "more than 1000000 times in all"),
        (recurrence(10**5 + 1), "more than 100000 steps"),
        (branches(40), "nested too deeply"),
        (f"1,1,1,1\n{2**27 + 1},1\n", "from 1 to 134217728"),
    ],
    ids=lambda each: each[:30] if isinstance(each, str) else "",
)
def test_networks_past_a_limit(reader, network, cause):
    assert cause in reader.refusal(network)


@pytest.mark.parametrize(
    "network", [single("Relu", variable(*[1] * 64)), loops(10**5, 1), branches(30)]
)
def test_networks_at_a_limit(reader, network):
    assert reader.run(network, [[2]]) == [[2]]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("property far: at[1000001] x == 0", "1000000"), ("const v = zeros(1000001)", "1000000")],
)
def test_systems_past_a_limit(provenn, tmp_path, statement, cause):
    path = tmp_path / "large.system"
    path.write_text(f"state x = 0\n{statement}\nproperty safe: always x == 0\n")
    assert cause in provenn("verify-system", path, status=2).stderr


def test_the_steps_of_a_simulation(provenn):
    assert "1000000" in provenn.refuses("simulate", PARKING, "--steps", 10**6 + 1)


@pytest.mark.parametrize("level", ["[", '["]",', '["\\"]",'])
def test_the_nesting_of_a_stored_run(provenn, tmp_path, level):
    path = tmp_path / "run.json"
    path.write_text('{"trace": ' + level * 10**5 + "0" + "]" * 10**5 + ', "more": 0}')
    assert "nested more than 100" in provenn.refuses("simulate", PARKING, "--replay", path)


def with_external_data(path, location):
    network = single("Add", X, floats([0]))
    tensor = network.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=location)
    path.write_bytes(network.SerializeToString())
    return path


def test_external_data_stays_in_the_models_folder(reader, tmp_path):
    folder, sibling = tmp_path / "model", tmp_path / "model_secrets"
    for place in (folder / "below", sibling):
        place.mkdir(parents=True)
        (place / "w.data").write_bytes(floats([5]).tobytes())
    (folder / "out").symlink_to(sibling)
    (folder / "in").symlink_to("below")
    (folder / "chain").symlink_to("out/w.data")
    path = folder / "model.onnx"
    for inside in ("below/w.data", "in/w.data", "below/../below/w.data"):
        assert reader.run(with_external_data(path, inside), [[1]]) == [[6]]
    for outside in ("out/w.data", "chain", "below/../../model_secrets/w.data"):
        assert "own folder" in reader.refusal(with_external_data(path, outside))


def test_a_piped_model_has_no_folder(provenn, tmp_path):
    (tmp_path / "w.data").write_bytes(floats([5]).tobytes())
    piped = with_external_data(tmp_path / "model.onnx", "w.data").read_bytes()
    command = [provenn.path, "verify", "/dev/stdin", HOLDS]
    run = subprocess.run(command, input=piped, cwd=tmp_path, capture_output=True, check=False)
    assert run.returncode == 2
    assert b"must be a file" in run.stderr
