"""Sequences, Scan and the functions that a model defines, against onnxruntime."""

from typing import Any

import pytest
from network_reader import Reader, flatten, floats, ints, model, node, single, variable, weights
from onnx import AttributeProto, TensorProto, helper
from onnx.reference import ReferenceEvaluator


def body(nodes: list[Any], inputs: str, outputs: str) -> Any:
    taken, given = [
        [helper.make_empty_tensor_value_info(name) for name in names.split()]
        for names in (inputs, outputs)
    ]
    return helper.make_graph(nodes, "inner", taken, given)


@pytest.mark.parametrize("split", ["", "two", "sizes"])
def test_sequences(reader: Reader, split: str) -> None:
    nodes = [
        node("SplitToSequence", f"x {split}", "parts", axis=1),
        node("SequenceAt", "parts last", "tail"),
        node("Relu", "tail", "positive"),
        node("SequenceInsert", "parts positive one", "more"),
        node("SequenceErase", "more zero", "fewer"),
        node("ConcatFromSequence", "fewer", "y", axis=-1),
        node("SequenceConstruct", "tail positive", "pair"),
        node("ConcatFromSequence", "pair", "z", axis=1, new_axis=1),
    ]
    numbers = {"zero": 0, "one": 1, "two": 2, "last": -1, "sizes": [1, 4]}
    constants: Any = {name: ints(number) for name, number in numbers.items()}
    reader.compare(model(nodes, outputs="y z", x=variable(2, 5), **constants))


def test_a_loop_carries_a_sequence(reader: Reader) -> None:
    steps = [
        node("SequenceAt", "rows step", "row"),
        node("Tanh", "row", "bent"),
        node("SequenceInsert", "list bent", "longer"),
        node("Identity", "going", "again"),
    ]
    loop = body(steps, "", "again longer")
    loop.input.extend(
        [
            helper.make_tensor_value_info("step", TensorProto.INT64, []),
            helper.make_tensor_value_info("going", TensorProto.BOOL, []),
            helper.make_tensor_sequence_value_info("list", TensorProto.FLOAT, None),
        ]
    )
    nodes = [
        node("SplitToSequence", "x", "rows", keepdims=0),
        node("SequenceLength", "rows", "count"),
        node("SequenceEmpty", "", "none"),
        node("Loop", "count - none", "all", body=loop),
        node("ConcatFromSequence", "all", "y", axis=0),
    ]
    reader.compare(model(nodes, x=variable(3, 2)))


def test_a_sequence_is_no_tensor(reader: Reader) -> None:
    split = node("SplitToSequence", "x", "s")
    for last, words in [
        (node("Relu", "s", "y"), "`s` is a sequence"),
        (node("SequenceAt", "x i", "y"), "needs a sequence"),
        (node("SequenceAt", "s i", "y"), "no position 3"),
        (node("Identity", "s", "y"), "not a tensor of numbers"),
    ]:
        assert words in reader.refusal(model([split, last], x=variable(3), i=ints(3)))


@pytest.mark.parametrize("backwards", [0, 1])
def test_scan(reader: Reader, backwards: int) -> None:
    steps = [node("Add", "state row", "sum"), node("Tanh", "sum", "next")]
    scan = node(
        "Scan",
        "start x",
        "last sums",
        body=body(steps, "state row", "next sum"),
        num_scan_inputs=1,
        scan_input_axes=[2],
        scan_input_directions=[backwards],
        scan_output_axes=[-2],
        scan_output_directions=[1 - backwards],
    )
    reader.compare(model([scan], outputs="last sums", x=variable(2, 3, 4), start=weights(2, 3)))


def function(name: str, inputs: str, outputs: str, nodes: list[Any], **more: Any) -> Any:
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    return helper.make_function(
        "local", name, inputs.split(), outputs.split(), nodes, opsets, **more
    )


def with_functions(nodes: list[Any], functions: list[Any], **tensors: Any) -> Any:
    network = model(nodes, x=variable(4), **tensors)
    network.opset_import.append(helper.make_opsetid("local", 1))
    network.functions.extend(functions)
    return network


def referring(call: Any, name: str, to: str) -> Any:
    call.attribute.append(AttributeProto(name=name, ref_attr_name=to, type=AttributeProto.FLOAT))
    return call


def test_functions(reader: Reader) -> None:
    leak = referring(node("LeakyRelu", "a", "x"), "alpha", "slope")
    default = [helper.make_attribute("slope", 0.5)]
    clip = node("Clip", "x limit", "b")
    inner = function("Leak", "a limit", "b", [leak, clip], attribute_protos=default)
    other = function("Leak", "a", "b", [node("Neg", "a", "b")], overload="negated")
    calls = [
        referring(node("local.Leak", "a", "x"), "slope", "given"),
        node("Sin", "x", "y"),
        node("Add", "y a", "b"),
    ]
    outer = function("Block", "a", "b x", calls, attributes=["given"])
    nodes = [
        node("local.Block", "x", "h k", given=0.25),
        node("local.Leak", "h floor", "g"),
        node("local.Block", "g", "f e", given=2.0),
        node("local.Leak", "e", "d", overload="negated"),
        node("Sum", "f k d", "y"),
    ]
    reader.compare(with_functions(nodes, [inner, other, outer], floor=floats(-0.3)))


def test_a_function_with_a_subgraph(reader: Reader) -> None:
    leak = referring(node("LeakyRelu", "a", "x"), "alpha", "slope")
    branches = {"then_branch": body([leak], "", "x"), "else_branch": body([leak], "", "x")}
    choice = function(
        "Choice", "c a", "b", [node("If", "c", "b", **branches)], attributes=["slope"]
    )
    nodes = [
        node("local.Choice", "c x", "h", slope=0.5),
        node("local.Choice", "c h", "y", slope=3.0),
    ]
    reader.compare(with_functions(nodes, [choice], c=ints(1).astype(bool)))


def test_functions_without_end_are_refused(reader: Reader) -> None:
    def doubling(level: int, callee: str) -> Any:
        return function(f"F{level}", "a", "c", [node(callee, "a", "b"), node(callee, "b", "c")])

    call = [node("local.F0", "x", "y")]
    circle = [doubling(0, "local.F1"), doubling(1, "local.F0")]
    assert "`F0` calls itself" in reader.refusal(with_functions(call, circle))
    tower = [doubling(level, f"local.F{level + 1}") for level in range(40)] + [doubling(40, "Neg")]
    assert "unfold into more than" in reader.refusal(with_functions(call, tower))


@pytest.mark.parametrize(
    "network",
    [
        single("SwiGLU", variable(3), weights(3), alpha=1.5, opset=29),
        single("Expm1", variable(3), opset=29),
        model([node("Abs", "x", "a"), node("Log1p", "a", "y")], opset=29, x=variable(3)),
        single("LogCumSumExp", variable(2, 5), axis=1, opset=29),
        single("ScatterND", variable(3), ints([[1], [1]]), variable(2), reduction="mean", opset=29),
        single(
            "GroupedMatMul",
            *(variable(2, 3), weights(4, 5, 3), ints([[0, 3], [2, 2]]), weights(4, 5)),
            transB=1,
            opset=29,
        ),
        single(
            "CausalConvWithState",
            *(variable(1, 2, 5), weights(2, 1, 3), weights(2), variable(1, 2, 4)),
            activation="silu",
            dilation=2,
            outputs=2,
            opset=29,
        ),
    ],
    ids=lambda network: network.graph.node[-1].op_type,
)
def test_operators_that_only_the_reference_has(reader: Reader, network: Any) -> None:
    feed = {
        port.name: weights(*(axis.dim_value for axis in port.type.tensor_type.shape.dim))
        for port in network.graph.input
    }
    expected = flatten(ReferenceEvaluator(network).run(None, feed))
    assert reader.run(network, [flatten(feed.values())])[0] == pytest.approx(expected, abs=1e-5)
