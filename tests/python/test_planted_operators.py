"""Each operator between two layers, with a planted counterexample that lies on its jumps.

All numbers are eighths, so onnxruntime computes the operator's arguments at the planted point
exactly. The question is whether the output can be what it is there. With more arguments than
inputs, the planted point is often the only answer, so no attack finds it for the search.
"""

import numpy as np
import pytest
from network_reader import floats, ints, model, node, onnxruntime_session, variable
from onnx import TensorProto

INPUTS, WIDTH = 2, 4
SHAPE = [1, 1, 2, 2]
ZEROS, HALVES, WHOLES = [0, 0, 0, 0], [-1.5, -0.5, 0.5, 2.5], [-1, 0, 1, 2]
INSIDE, ABOVE_ONE = [-0.25, 0, 0.125, 0.25], [2, 2.5, 3, 4]

CONSTANTS = {
    "zero": floats(0),
    "one": floats(1),
    "half": floats(0.5),
    "ones": floats([1]),
    "off_on": floats([0, 1]),
    "four": ints(4),
    "two": ints([2]),
    "last": ints(3),
    "byte": np.array(1, np.uint8),
    "table": floats([3, -1, 4, 1.5]),
    "places": ints([[[[1, 0], [0, 0]]]]),
    "rows": ints([[0, 0, 1]]),
    "row": floats([[1, 2]]),
    "doubled": floats([1, 1, 2, 2]),
    "as_channels": ints([1, 4, 1, 1]),
    "flipped": ints([1, 0]),
}


def unary(operator, **attributes):
    return [node(operator, "z", "r", **attributes)]


def compared(*then):
    """`p` and `q` are Booleans that both change at zero, on different sides of it."""
    return [node("Greater", "z zero", "p"), node("LessOrEqual", "other zero", "q"), *then]


def whole(*then):
    return [node("Cast", "z", "k", to=TensorProto.INT64), *then]


JUMPING = {
    **{
        name: (ZEROS, [node(name, "z other", "r")])
        for name in ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
    },
    **{name: (ZEROS, compared(node(name, "p q", "r"))) for name in ("And", "Or", "Xor")},
    "Not": (ZEROS, compared(node("Not", "p", "r"))),
    "Where": (ZEROS, compared(node("Add", "z one", "s"), node("Where", "q s other", "r"))),
    "Sign": (ZEROS, unary("Sign")),
    "Floor": (WHOLES, unary("Floor")),
    "Ceil": (WHOLES, unary("Ceil")),
    "Round": (HALVES, unary("Round")),
    "Cast to int64": (WHOLES, unary("Cast", to=TensorProto.INT64)),
    "Cast to bool": (ZEROS, unary("Cast", to=TensorProto.BOOL)),
    "ArgMax": (ZEROS, unary("ArgMax", axis=3)),
    "ArgMin": (ZEROS, unary("ArgMin", axis=2, select_last_index=1)),
    "Hardmax": (ZEROS, unary("Hardmax")),
    "TopK": (ZEROS, [node("TopK", "z two", "values r")]),
    "ThresholdedRelu": ([1, 1, 1, 1], unary("ThresholdedRelu")),
    "Shrink": ([-0.5, 0.5, 0.5, -0.5], unary("Shrink", bias=0.25)),
    "Mod": (WHOLES, [node("Mod", "z one", "r", fmod=1)]),
    "OneHot": (WHOLES, whole(node("OneHot", "k four off_on", "r"))),
    "Gather": (WHOLES, whole(node("Gather", "table k", "r"))),
    "QuantizeLinear": (
        [-0.25, 0.25, 0.75, 1.25],
        [node("QuantizeLinear", "z half byte", "k"), node("DequantizeLinear", "k half byte", "r")],
    ),
}
LINEAR = {
    "Resize": [node("Resize", "z - doubled", "r", mode="linear")],
    "SpaceToDepth": unary("SpaceToDepth", blocksize=2),
    "DepthToSpace": [
        node("Reshape", "z as_channels", "s"),
        node("DepthToSpace", "s", "r", blocksize=2),
    ],
    "CumSum": [node("CumSum", "z last", "r")],
    "Trilu": unary("Trilu"),
    "GatherElements": [node("GatherElements", "z places", "r", axis=3)],
    "GatherND": [node("GatherND", "z rows", "r")],
    "ScatterND": [node("ScatterND", "z rows row", "r")],
    "ScatterElements": [node("ScatterElements", "z places other", "r", axis=3, reduction="max")],
}
ANYWHERE = ("Erf", "Gelu", "Mish", "Softplus", "Atan", "Sinh", "Cosh", "Asinh", "Softmax")
CURVED = {
    **{name: (HALVES, unary(name)) for name in ANYWHERE},
    **{name: (INSIDE, unary(name)) for name in ("Tan", "Asin", "Acos", "Atanh")},
    "Acosh": (ABOVE_ONE, unary("Acosh")),
    "Einsum": (HALVES, [node("Einsum", "z other", "r", equation="abij,abkj->abik")]),
    "Attention": (HALVES, [node("Attention", "z other z", "r", is_causal=1)]),
    "GroupNormalization": (HALVES, [node("GroupNormalization", "z ones ones", "r", num_groups=1)]),
    "RMSNormalization": (HALVES, [node("RMSNormalization", "z row", "r")]),
    "DynamicQuantizeLinear": (
        [0, 255 / 8, 2.5 / 8, 7.5 / 8],
        [node("DynamicQuantizeLinear", "z", "k s t"), node("DequantizeLinear", "k s t", "r")],
    ),
}


def eighths(random, *shape):
    return floats(random.integers(-8, 9, shape) / 8)


def planted(random, arguments, nodes):
    """A model whose operator gets these arguments at a point, and that point."""
    point, matrix = eighths(random, 1, INPUTS), eighths(random, INPUTS, WIDTH)
    layers = [
        node("Gemm", "x matrix bias", "sums"),
        node("Reshape", "sums shape", "z"),
        node("Gather", "z flipped", "other", axis=3),
        *nodes,
        node("Cast", "r", "real", to=TensorProto.FLOAT),
        node("Flatten", "real", "flat", axis=0),
    ]
    read = {name for each in layers for name in each.input}
    tensors = {name: each for name, each in CONSTANTS.items() if name in read}
    tensors |= {"x": variable(1, INPUTS), "matrix": matrix, "shape": ints(SHAPE)}
    tensors["bias"] = floats(arguments) - point @ matrix
    return model(layers, 23, "flat", **tensors), point


def question(random, point, outputs, tolerance):
    """Can the outputs be these, in a box that has the point inside or on a face?"""
    reach = random.integers(0, 3, (2, INPUTS)) / 8
    reach[1] += (reach.sum(axis=0) == 0) / 8
    ranges = {f"X_{i}": (x - reach[0, i], x + reach[1, i]) for i, x in enumerate(point.ravel())}
    ranges |= {f"Y_{i}": (y - tolerance, y + tolerance) for i, y in enumerate(outputs.tolist())}
    return "".join(
        f"(declare-const {name} Real)\n(assert (<= {low:.9f} {name} {high:.9f}))\n"
        for name, (low, high) in ranges.items()
    )


OPERATORS = {**JUMPING, **{name: (HALVES, each) for name, each in LINEAR.items()}, **CURVED}


@pytest.mark.parametrize("name", OPERATORS)
def test_a_planted_counterexample_is_found(provenn, tmp_path, name):
    for seed, method in enumerate(("auto", "input-split", "neuron-split")):
        random = np.random.default_rng([seed, *name.encode()])
        network, point = planted(random, *OPERATORS[name])
        session = onnxruntime_session(network.SerializeToString())
        outputs = session.run(None, {"x": point})[0].ravel()
        tolerance = 1e-3 if name in CURVED else 0
        (tmp_path / "net.onnx").write_bytes(network.SerializeToString())
        (tmp_path / "spec.vnnlib").write_text(question(random, point, outputs, tolerance))
        files = tmp_path / "net.onnx", tmp_path / "spec.vnnlib"
        result = provenn.json("verify", *files, "--method", method, "--threads=1", "--timeout=20")
        assert result["verdict"] == "violated", (method, result)
        if result["counterexample"]["float32"] and not result["warnings"]:
            found = session.run(None, {"x": floats([result["counterexample"]["inputs"]])})[0]
            np.testing.assert_allclose(found.ravel(), outputs, rtol=0, atol=tolerance + 1e-5)
