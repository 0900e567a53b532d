"""VNN-LIB 2: the standard's command line, hidden tensors, and several networks."""

import re

import numpy as np
import onnx
import pytest
from command_line import BRAKING
from onnx import helper, numpy_helper
from replay import replays


def network(name, inputs, outputs, clause="", kind="real", shape="[1,2]"):
    return (
        f"(declare-network {name} {clause} (declare-input {inputs} {kind} {shape})"
        f" (declare-output {outputs} {kind} {shape}))"
    )


F = network("f", "X", "Y")
BOX = "(assert (and (<= -1 X[0,0] 1) (<= -1 X[0,1] 1)))"
SAME = "(assert (== X[0,0] U[0,0])) (assert (== X[0,1] U[0,1]))"


@pytest.fixture
def model(tmp_path):
    """Saves y = gain * relu(x), whose first axis is symbolic."""

    def save(gain):
        x, y = (helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, ["n", 2]) for n in "xy")
        nodes = [helper.make_node("Relu", ["x"], ["h"]), helper.make_node("Mul", ["h", "g"], ["y"])]
        weights = [numpy_helper.from_array(np.float32([gain, gain]), "g")]
        graph = helper.make_graph(nodes, "scaled", [x], [y], weights)
        path = tmp_path / f"gain_{gain}.onnx"
        opsets = [helper.make_opsetid("", 13)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
        return path

    return save


@pytest.fixture
def query(tmp_path):
    def save(*lines):
        path = tmp_path / "query.vnnlib"
        path.write_text("\n".join(["(vnnlib-version <2.0>)", *lines]))
        return path

    return save


def test_name_version_and_capabilities(provenn):
    assert provenn("--name").stdout == "ProveNN\n"
    assert re.fullmatch(r"\d+\.\d+\.\d+\n", provenn("--version").stdout)
    assert provenn("supports", "--onnx-element-types").stdout == "real\nfloat32\n"
    assert "Gemm" in provenn("supports", "--onnx-operators").stdout.splitlines()
    assert "--hidden-node-theories" in provenn.refuses("supports")


def test_the_assignment_lists_every_tensor_in_order(provenn, model, query):
    specification = query(
        '(declare-network f (declare-input X real [1,2]) (declare-hidden H real [1,2] "h")',
        "(declare-output Y Real [2]))",
        BOX,
        "(assert (and (== H[0,0] 0.5) (== X[0,1] -1)))",
    )
    run = provenn("verify", specification, "--network", f"f={model(3)}")
    counterexample = "X real [1,2]\n0.5\n-1.0\nH real [1,2]\n0.5\n0.0\nY real [2]\n1.5\n0.0\n"
    assert run.stdout == "sat\n" + counterexample
    assert replays({"f": model(3)}, specification, counterexample)


@pytest.mark.parametrize(("gap", "answer"), [("0.9", "sat"), ("1.1", "unsat")])
def test_equivalence(provenn, model, query, gap, answer):
    g = network("g", "U", "V", "(isomorphic-to f)")
    specification = query(F, g, BOX, SAME, f"(assert (> (- V[0,1] Y[0,1]) {gap}))")
    files = {"f": model(2), "g": model(3)}
    run = provenn("verify", *(f"--network={n}={path}" for n, path in files.items()), specification)
    printed, _, counterexample = run.stdout.partition("\n")
    assert printed == answer
    assert answer == "unsat" or replays(files, specification, counterexample)


@pytest.mark.parametrize(("bound", "answer"), [("1.9", "sat"), ("2.1", "unsat")])
def test_products_of_variables(provenn, model, query, bound, answer):
    specification = query(F, BOX, f"(assert (> (* X[0,0] Y[0,1]) {bound}))")
    assert provenn("verify", model(2), specification).stdout.split()[0] == answer


def test_the_declared_shape_sizes_a_symbolic_axis(provenn, model, query):
    point = [f"(assert (== X[{i},{j}] {2 * i + j}))" for i in range(3) for j in range(2)]
    result = provenn.json("verify", model(2), query(network("f", "X", "Y", shape="[3,2]"), *point))
    assert result["counterexample"]["outputs"] == [0, 2, 4, 6, 8, 10]


@pytest.mark.parametrize(
    ("kind", "options", "arithmetic", "verdict"),
    [
        ("float32", [], "float32", "violated"),
        ("float32", ["--arithmetic", "real"], "real", "holds"),
        ("real", [], "float32", "violated"),
        ("real", ["--arithmetic", "real"], "real", "holds"),
        ("real", ["--arithmetic", "float32"], "float32", "violated"),
    ],
)
def test_the_declared_type_chooses_the_arithmetic(
    provenn, model, query, kind, options, arithmetic, verdict
):
    # In float32, the square of 4097 is one too small.
    point = "(assert (== X[0,0] X[0,1] 4097))"
    specification = query(network("f", "X", "Y", kind=kind), point, "(assert (<= Y[0,0] 16785408))")
    result = provenn.json("verify", model(4097), specification, *options)
    assert (result["arithmetic"], result["verdict"]) == (arithmetic, verdict)


def test_a_range_is_over_the_reals_with_a_warning(provenn, model, query):
    result = provenn.json("range", model(2), query(network("f", "X", "Y", kind="float32"), BOX))
    (warning,) = result["warnings"]
    assert "float32" in warning


@pytest.mark.parametrize(
    ("declarations", "names", "cause"),
    [
        ([F], "fg", "no network 'g'"),
        ([F, network("g", "U", "V")], "f", "'g' has no file"),
        ([F, network("g", "U", "V", "(equal-to f)")], "fg", "no file of its own"),
        ([network("f", "X", "Y", kind="float64")], "f", "type float64"),
        ([F, network("g", "U", "V", kind="float32")], "fg", "float32 beside another type"),
        ([network("f", "X", "Y", shape="[1,3]")], "f", "shape [1,3]"),
        ([F[:-1] + '(declare-hidden H real [2] "absent"))'], "f", '"absent"'),
    ],
)
def test_models_must_match_the_declarations(provenn, model, query, declarations, names, cause):
    files = [f"--network={name}={model(2)}" for name in names]
    assert cause in provenn.refuses("verify", query(*declarations, BOX), *files)


def test_isomorphism_is_checked(provenn, model, query):
    specification = query(F, network("g", "U", "V", "(isomorphic-to f)"), BOX, SAME)
    files = (f"--network=f={model(2)}", f"--network=g={BRAKING}")
    assert "not isomorphic-to" in provenn.refuses("verify", specification, *files)
