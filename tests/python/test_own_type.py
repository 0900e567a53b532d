"""The default arithmetic, and VNN-LIB 2's types, against what onnxruntime computes."""

import itertools
import json

import numpy as np
import onnx
import pytest
from network_reader import floats, ints, model, node, onnxruntime_session, single, variable


@pytest.fixture
def files(tmp_path):
    def write(network, assertions, kind="real", inputs=1, outputs=1):
        (tmp_path / "net.onnx").write_bytes(network.SerializeToString())
        (tmp_path / "spec.vnnlib").write_text(
            f"(vnnlib-version <2.0>) (declare-network f (declare-input X {kind} [{inputs}]) "
            f"(declare-output Y {kind} [{outputs}])) "
            + " ".join(f"(assert {each})" for each in assertions)
        )
        return tmp_path / "net.onnx", tmp_path / "spec.vnnlib"

    return write


def run(network, inputs):
    session = onnxruntime_session(network.SerializeToString())
    (port,) = session.get_inputs()
    kind = np.float64 if "double" in port.type else np.float32
    return session.run(None, {port.name: np.array(inputs, kind).reshape(port.shape)})[0].ravel()


def absorbing(large, *more):
    """(x + large) - large, which is x over the reals."""
    nodes = [node("Add", "x c", "s"), node("Sub", "s c", "d" if more else "y"), *more]
    network = model(nodes, x=variable(1), c=large)
    if large.dtype == np.float64:
        network.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.DOUBLE
    return network


@pytest.mark.parametrize(
    ("network", "kind", "limit"),
    [
        (absorbing(floats(1e8)), "float32", 0.5),
        (absorbing(np.array(1e17)), "float64", 0.5),
        (absorbing(floats(1e8), node("Sigmoid", "d", "y")), "float32", 0.6),
    ],
)
def test_a_model_that_fails_as_it_is_run_is_violated(
    provenn, files, tmp_path, network, kind, limit
):
    question = files(network, ["(<= 1 X[0] 2)", f"(<= Y[0] {limit})"])
    result = provenn.json("verify", *question)
    assert (result["verdict"], result["arithmetic"]) == ("violated", kind)
    assert run(network, result["counterexample"]["inputs"])[0] <= limit
    (tmp_path / "saved.json").write_text(json.dumps(result))
    assert kind in provenn.check(tmp_path / "saved.json", *question).stdout
    provenn.check(tmp_path / "saved.json", *question, "--arithmetic=real", status=1)
    pure = provenn("verify", *question, "--arithmetic=real")
    assert pure.stdout == "unsat\n" and "over the real numbers" in pure.stderr


def test_a_model_that_computes_in_a_wider_type_is_not_run_in_a_narrower(provenn, files):
    nodes = [
        node("Cast", "x", "w", to=onnx.TensorProto.DOUBLE),
        node("Add", "w c", "s"),
        node("Sub", "s c", "d"),
        node("Cast", "d", "y", to=onnx.TensorProto.FLOAT),
    ]
    question = files(
        model(nodes, x=variable(1), c=np.array(1e8)), ["(<= 1 X[0] 2)", "(<= Y[0] 0.5)"]
    )
    assert provenn.json("verify", *question)["verdict"] == "holds"


@pytest.mark.parametrize("method", ["auto", "cleverest"])
@pytest.mark.parametrize("seed", range(6))
def test_a_limit_that_only_rounding_passes(provenn, files, seed, method):
    """relu(z) - relu(z - 1) saturates at 1 over the reals, and at about 1 as it is run."""
    draw = np.random.default_rng(seed)
    row, gain = floats(draw.uniform(20, 40, 2)), floats(draw.uniform(50, 100))
    nodes = [node("Gemm", "x w b", "z"), node("Relu", "z", "h"), node("MatMul", "h v", "y")]
    tensors = {"w": np.stack([row, row], 1), "b": floats([0, -1]), "v": floats([[gain], [-gain]])}
    network, limit = model(nodes, x=variable(1, 2), **tensors), float(gain) + 1e-5
    assert any(run(network, draw.uniform(0, 9, 2))[0] > np.float64(limit) for _ in range(100))
    question = files(network, ["(<= 0 X[0] 9)", "(<= 0 X[1] 9)", f"(> Y[0] {limit!r})"], inputs=2)
    assert provenn.json("verify", *question, "--arithmetic=real")["verdict"] == "holds"
    result = provenn.json("verify", *question, "--method", method)
    assert (result["verdict"], result["arithmetic"]) == ("violated", "float32")
    assert float(run(network, result["counterexample"]["inputs"])[0]) > limit


def test_the_published_controller_fails_where_onnxruntime_says(provenn, shared):
    folder = shared / "data" / "vnncomp-wide" / "adaptive_cruise_control"
    rows = [line.split(",") for line in (folder / "instances.csv").read_text().splitlines()]
    witnesses = sorted((folder / "float32_witnesses").iterdir())
    assert len(witnesses) == 16
    for witness in witnesses:
        network, specification, _ = rows[int(witness.name[:3]) - 1]
        result = provenn.json("verify", folder / network, folder / specification, "--timeout=60")
        assert result["verdict"] == "violated", specification


@pytest.mark.parametrize("seed", range(40))
def test_float32_variables_against_every_input(provenn, files, seed):
    """The region holds a few float32 numbers, so NumPy can try them all."""
    draw = np.random.default_rng(seed)
    ends = [round(draw.uniform(0.1, 3), 2) for _ in range(2)]
    grids = [[np.float32(str(end))] for end in ends]
    for grid in grids:
        grid += [grid[0] + np.float32(i) * np.spacing(grid[0]) for i in (1, 2, 3)]
    constant = round(draw.uniform(0.1, 3), 1)
    name, term = [
        ("(+ Y[0] Y[1])", lambda a, b: a + b),
        ("(* Y[0] Y[1])", lambda a, b: a * b),
        (f"(- (* {constant} Y[0]) X[1])", lambda a, b: np.float32(str(constant)) * a - b),
        (f"(/ (- Y[0]) {constant})", lambda a, b: -a / np.float32(str(constant))),
        ("Y[0]", lambda a, b: a),
    ][seed % 5]
    values = [term(a, b) for a, b in itertools.product(*grids)]
    offset = [0, 0, 1e-3][seed % 3]
    limit = np.float32(max(values) + np.float32(offset))
    relation = draw.choice([">", ">="])
    box = [f"(<= {end} X[{i}] {grids[i][-1]!s})" for i, end in enumerate(ends)]
    network = single("Identity", variable(2))
    result = provenn.json(
        "verify", *files(network, [*box, f"({relation} {name} {limit!s})"], "float32", 2, 2)
    )
    is_violated = relation == ">=" and offset == 0
    allowed = {"holds"} if offset else {"violated" if is_violated else "holds", "unknown"}
    assert result["verdict"] in allowed
    if result["verdict"] == "violated":
        inputs = result["counterexample"]["inputs"]
        assert all(x in map(float, grid) for x, grid in zip(inputs, grids, strict=True))
        assert term(*floats(inputs)) >= limit


def test_a_sum_of_float32_variables_is_rounded(provenn, files):
    question = files(
        single("Identity", variable(1)), ["(<= 1 X[0] 2)", "(== (+ Y[0] 1e8) 1e8)"], "float32"
    )
    assert provenn.json("verify", *question)["verdict"] == "violated"
    assert provenn.json("verify", *question, "--arithmetic=real")["verdict"] == "holds"


def test_a_region_between_two_float32_numbers_is_empty(provenn, files):
    question = files(
        single("Identity", variable(1)), ["(< 1 X[0] 1.0000001)", "(> Y[0] 0)"], "float32"
    )
    assert provenn.json("verify", *question)["vacuous"]


def test_supports_claims_float32_only_of_operators_that_have_it(provenn, files):
    lines = [line.split() for line in provenn("supports", "--onnx-operators").stdout.splitlines()]
    types = {name: kinds for name, *kinds in lines}
    for name in [
        "Relu",
        "Abs",
        "Neg",
        "HardSigmoid",
        "Sigmoid",
        "Tanh",
        "Softmax",
        "Exp",
        "Elu",
        "Floor",
    ]:
        question = files(
            single(name, variable(2)),
            ["(<= 0 X[0] 1)", "(<= 0 X[1] 1)", "(> Y[0] 9)"],
            "float32",
            2,
            2,
        )
        provenn("verify", *question, status=2 if types[name] == ["real"] else 0)


def test_an_overflow_counts_only_where_the_runtime_has_it_too(provenn, files):
    large = ["(<= 90 X[0] 100)", "(>= Y[0] 1000)"]
    naive = model([node("Exp", "x", "e"), node("Log", "e", "y")], x=variable(1))
    result = provenn.json("verify", *files(naive, large))
    assert result["verdict"] == "violated"
    assert run(naive, result["counterexample"]["inputs"])[0] == np.inf
    stable = single("ReduceLogSumExp", variable(1))
    assert run(stable, [95])[0] == 95
    assert provenn.json("verify", *files(stable, large))["verdict"] == "holds"


@pytest.mark.parametrize("mask", [-1e4, -1e6])
def test_a_softmax_is_run_without_the_rounding_of_its_mask(provenn, files, mask):
    nodes = [
        node("Reshape", "x rows", "r"),
        node("Add", "r mask", "m"),
        node("Softmax", "m", "p"),
        node("Reshape", "p flat", "q"),
        node("MatMul", "q signs", "y"),
    ]
    signs = floats([[1]] * 4 + [[-1]] * 4)
    network = model(
        nodes, x=variable(8), rows=ints([2, 4]), flat=ints([8]), mask=floats(mask), signs=signs
    )
    assert abs(run(network, np.linspace(-1, 1, 8))[0]) < 1e-6
    box = [f"(<= {i / 10} X[{i}] {i / 10 + 0.01})" for i in range(8)]
    question = files(network, [*box, "(>= Y[0] 0.0002)"], inputs=8)
    assert provenn.json("verify", *question)["verdict"] == "holds"


def test_a_remainder_is_not_run_as_a_difference(provenn, files):
    network = model([node("Mod", "x tenth", "y", fmod=1)], x=variable(1), tenth=floats(0.1))
    assert run(network, [1763056.75])[0] >= 0
    question = files(network, ["(<= 1e6 X[0] 2e6)", "(<= Y[0] -0.01)"])
    assert provenn.json("verify", *question)["verdict"] == "holds"


def test_dynamic_quantization_is_not_run_as_a_sum_of_floats(provenn, files):
    nodes = [
        node("Unsqueeze", "x first", "row"),
        node("DynamicQuantizeLinear", "row", "codes scale zero"),
        node("MatMulInteger", "codes w zero", "sums"),
        node("Cast", "sums", "real", to=onnx.TensorProto.FLOAT),
        node("Mul", "scale one", "factor"),
        node("Mul", "real factor", "scaled"),
        node("Squeeze", "scaled first", "y"),
    ]
    network = model(
        nodes, x=variable(2), w=np.eye(2, dtype=np.int8), one=floats(1), first=ints([0])
    )
    assert run(network, [900, 1])[1] == 0  # The second input always gets the code of zero.
    region = ["(<= 900 X[0] 1000)", "(<= 0.125 X[1] 1)", "(> Y[1] 0)"]
    question = files(network, region, inputs=2, outputs=2)
    assert provenn.json("verify", *question, "--timeout", 1)["verdict"] != "violated"


def test_a_threshold_passes_its_input_unrounded(provenn, files):
    nodes = [node("ThresholdedRelu", "x", "passed", alpha=-100.3), node("Sub", "passed x", "y")]
    network = model(nodes, x=variable(1))
    assert run(network, [0.123]) == 0
    question = files(network, ["(<= 0.1 X[0] 1)", "(>= Y[0] 0.0000001)"])
    assert provenn.json("verify", *question)["verdict"] == "holds"
