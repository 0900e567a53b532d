"""Nothing that a user wrote in JANI or in PlaJA's files is dropped or guessed."""

import copy
import json

import jani
import numpy as np
import onnx
import pytest
from jani import destination, edge, op, variable
from onnx import helper, numpy_helper
from policy_proof import PolicyProof
from random_jani import call, function, transient
from test_policies import METHODS, STEP, ask, assert_encloses, chain, counter

import provenn as pn


def with_every_key(folder):
    """The contents of files that have every key that is read, and parts that are never needed."""
    cells = {"op": "ac", "var": "i", "length": 2, "exp": "i"}
    cell = {"op": "aa", "exp": "cells", "index": 0}
    half = {"op": "ite", "if": True, "then": 0.5, "else": {"op": "abs", "exp": -1}}
    model = jani.one_automaton(
        [
            variable("x", 0, "top"),
            {"name": "cells", "type": {"kind": "array", "base": jani.bounded(0, 1)}},
            transient("cost", "real", 0),
        ],
        [edge("a", op("<", "x", 3), destination(half, x=call("next", "x")), destination(0.5))],
        name="all",
        features=["arrays", "functions"],
        constants=[{"name": "top", "type": "int", "value": 3}],
        functions=[
            function("next", "int", op("+", "n", 1), "n"),
            function("unused", "int", {"op": "av", "elements": [op("-", "n", 1)]}, "n"),
        ],
        properties=[],
    )
    model["variables"][1]["initial-value"] = cells
    model["restrict-initial"] = {"exp": True}
    (automaton,) = model["automata"]
    automaton |= {"variables": [variable("own", 0, 1)], "restrict-initial": {"exp": True}}
    automaton["functions"] = []
    automaton["locations"][0]["transient-values"] = [{"ref": "cost", "value": 1}]
    automaton["edges"][0]["destinations"][1]["assignments"] = [
        {"ref": cell, "value": 1, "index": 1},
        {"ref": "cost", "value": op("log", 2, 3)},
    ]

    place = {"automaton": "m", "index": 0, "location": "l"}
    state = {"variables": [{"var": "x", "value": 0}], "locations": [place]}
    safety = {
        "op": "PA",
        "file": "policy.jani2nnet",
        "start": {"op": "states-values", "values": [state]},
        "reach": {"file": "reach.jani"},
        "objective": {"file": "objective.jani"},
        "predicates": [{"op": "let", "variables": [], "expression": op("≥", "x", 1)}],
    }
    likely = op("≥", jani.probability("Pmax", op("=", "x", 3)), 1)
    inputs = ["x", {"name": "own", "automaton": {"name": "m", "index": 0}}]
    jani.write_policy(folder, inputs, "ab", [([[0, 0], [0, 0]], [1, 0])], filter=False, elements=[])
    return {
        "model.jani": model,
        "safety.jani": {"properties": [{"name": "safe", "expression": safety}]},
        "likely.jani": {"properties": [jani.reachability("likely", likely)]},
        "reach.jani": {**jani.states(op("=", "x", 3)), "locations": [place]},
        "objective.jani": {
            "op": "objective",
            "goal": jani.states(op("=", "x", 2)),
            "goal-potential": op("-", 2, "x"),
            "step-reward": -1,
            "accumulate": ["steps"],
        },
        "policy.jani2nnet": json.loads((folder / "policy.jani2nnet").read_text()),
    }


def objects_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from objects_in(each)


def verdicts_for(folder, files):
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return [
        pn.verify_policy(folder / "model.jani", properties=folder / name, quiet=True).verdict
        for name in ("safety.jani", "likely.jani")
    ]


def test_each_misspelt_key_is_refused_with_the_right_one(tmp_path):
    files = json.loads(json.dumps(with_every_key(tmp_path)))
    assert verdicts_for(tmp_path, files) == ["violated", "holds"]
    tried = set()
    for name, content in files.items():
        for each in list(objects_in(content)):
            for key in list(each):
                typo = key + key[-1]
                each[typo] = each.pop(key)
                with pytest.raises(pn.InputError) as refusal:
                    verdicts_for(tmp_path, files)
                assert f"{name}: " in str(refusal.value)
                assert f"unknown key `{typo}`; did you mean `{key}`?" in str(refusal.value)
                each[key] = each.pop(typo)
                tried.add(key)
    assert len(tried) > 55


def test_any_object_may_have_a_comment_and_no_other_key(tmp_path):
    files = json.loads(json.dumps(with_every_key(tmp_path)))
    objects = list(objects_in(list(files.values())))
    for each in objects:
        each["x-urgent"] = None
        with pytest.raises(pn.InputError, match="unknown key `x-urgent`"):
            verdicts_for(tmp_path, files)
        del each["x-urgent"]
        each["comment"] = "as it was"
    files["model.jani"] |= {"metadata": {"author": "me", "tool": {}}, "x-generator": "Momba"}
    files["policy.jani2nnet"]["torch-file"] = "absent.pth"
    assert verdicts_for(tmp_path, files) == ["violated", "holds"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"arrays"', '"array"', "features[0]: unknown feature `array`; did you mean `arrays`?"),
        ('"arrays"', '"x-timers"', "unknown feature `x-timers`"),
        ('"op": "av"', '"op": "avv"', "functions[1].body.op: unknown operator `avv`; did you"),
        ('"real"', '"rael"', "unknown type `rael`; did you mean `real`?"),
        ('"action": "a"', '"priority": {"exp": 1}', "edges[0].priority: a priority is not"),
        ('"name": "all"', '"plugins": [{}]', "plugins: code outside the model is not"),
        ('"value": 1, "index"', '"upper-bound": 1, "index"', "any value in a range is not"),
        ('{"automaton": "m"}', '{"automaton": "m", "input-enable": ["a"]}', "input-enabling"),
        ('"op": "U"', '"op": "U", "time-bounds": {"upper": 1}', "only in timed models"),
        ('{"name": "b"}', '{"name": "b"}, {"name": "b"}', "`b` is declared twice"),
        ('"automata": [', '"automata": [{"name": "m"}, ', "`m` is declared twice"),
        ('[{"name": "l"', '[{"name": "l"}, {"name": "l"', "`l` is declared twice"),
        ('{"var": "x"', '{"var": "x", "value": 1}, {"var": "x"', "`x` is given two values"),
        ('"step-reward": -1', '"step-reward": -1, "step-reward": 1', "stands twice"),
        ('{"exp": true}', '{"exp": {"op": "=", "left": "cost", "right": 0}}', "is transient"),
        ('[{"ref": "cost", "value": 1}', '[{"ref": "cost", "value": "cost"}', "is transient"),
        ('[{"ref": "cost"', '[{"ref": "cost", "value": 2}, {"ref": "cost"', "two values"),
    ],
    ids=lambda text: text[:24],
)
def test_what_has_no_meaning_here_is_refused(tmp_path, old, new, message):
    text = json.dumps(with_every_key(tmp_path)).replace(old, new, 1)
    # Pairs of keys are kept as they are written, also where one stands twice.
    for name, content in json.loads(text, object_pairs_hook=Pairs).items():
        (tmp_path / name).write_text(json.dumps(content))
    with pytest.raises(pn.InputError) as refusal:
        verdicts_for(tmp_path, {})
    assert message in str(refusal.value)


class Pairs(dict):
    def __init__(self, pairs):
        super().__init__(pairs)
        self.pairs = pairs

    def items(self):
        return self.pairs


def with_transient(edges, target, in_location=2):
    model = chain([variable("x", 0, 3), transient("t", jani.bounded(0, 3), 1)], edges, target)
    model["automata"][0]["locations"][0]["transient-values"] = [{"ref": "t", "value": in_location}]
    return model


def test_a_guard_sees_the_locations_value_and_an_assignment_the_initial_one(provenn, tmp_path):
    edges = [edge(None, op("=", "t", 2), destination(x="t"))]
    assert_encloses(ask(provenn, tmp_path, with_transient(edges, op("=", "x", 1))), 1)
    assert_encloses(ask(provenn, tmp_path, with_transient(edges, op("=", "x", 2))), 0)


def test_a_transient_variable_passes_a_value_to_a_later_index(provenn, tmp_path):
    def passing(value):
        end = destination(t=value)
        end["assignments"].append({"ref": "x", "value": op("min", "t", 3), "index": 1})
        return with_transient([edge(None, True, end)], op("=", "x", 3))

    assert_encloses(ask(provenn, tmp_path, passing(op("+", "t", 2))), 1)
    too_large = jani.write_model(tmp_path, passing(4))
    assert "transient variable a value outside" in provenn.refuses("verify-policy", too_large)
    real = passing(3)
    real["variables"][1]["type"] = "real"
    assert "type `real` is not" in provenn.refuses(
        "verify-policy", jani.write_model(tmp_path, real)
    )


@pytest.mark.parametrize("target", [False, True, op("=", "t", 0), op("=", "t", 2)], ids=str)
def test_two_locations_cannot_set_a_transient_variable_at_once(provenn, tmp_path, target):
    model = with_transient([], target)
    setting = {"name": "k", "transient-values": [{"ref": "t", "value": 0}]}
    other = {"name": "n", "locations": [{"name": "l"}, setting], "edges": []}
    model["automata"].append(other)
    model["system"] = {"elements": [{"automaton": "m"}, {"automaton": "n"}]}
    other["initial-locations"] = ["l"]
    assert ask(provenn, tmp_path, model)["verdict"] == "holds"
    other["initial-locations"] = ["k"]
    message = provenn.refuses("verify-policy", jani.write_model(tmp_path, model))
    assert "transient-values[0]: two locations give the transient variable `t`" in message


def test_a_transient_value_must_be_of_its_type(provenn, tmp_path):
    model = with_transient([edge(None, True, destination(x=3))], False, in_location=STEP)
    message = provenn.refuses("verify-policy", jani.write_model(tmp_path, model))
    assert message.endswith("`t` is outside its type, at the end of this run: (x=0) (x=3)")


def test_an_automaton_restricts_only_its_own_variables(provenn, tmp_path):
    free = [{"name": name, "type": jani.bounded(0, 3)} for name in "xv"]
    model = chain(free[:1], [], op("=", "x", 3))
    model["properties"][0]["expression"]["fun"] = "max"
    model["automata"][0] |= {"variables": free[1:], "restrict-initial": {"exp": op("=", "v", "x")}}
    assert_encloses(ask(provenn, tmp_path, model), 1)
    model["automata"][0]["restrict-initial"] = {"exp": op(">", "v", "x")}
    message = provenn.refuses("verify-policy", jani.write_model(tmp_path, model))
    assert "automata[0].restrict-initial: an automaton cannot restrict global" in message
    assert "x=3" in message
    model["restrict-initial"] = {"exp": op("<", op("*", "x", "x"), 9)}
    assert_encloses(ask(provenn, tmp_path, model), 0)


def test_every_property_gets_its_line(provenn, tmp_path):
    model = counter(tmp_path, last=2)
    (safe,) = model["properties"]
    misspelt, no_policy = copy.deepcopy(safe), copy.deepcopy(safe)
    misspelt["expression"]["starts"] = True
    del no_policy["expression"]["file"]
    model["properties"] += [
        {**misspelt, "name": "misspelt"},
        jani.reachability("always", {"op": "Smin", "exp": False}),
        {**no_policy, "name": "twice"},
        jani.reachability("twice", op("≥", jani.probability("Pmax", op("=", "x", 2)), 1)),
    ]
    path = jani.write_model(tmp_path, model)
    assert pn.policy_properties(path) == ["safe", "misspelt", "always", "3", "4"]
    answers = list(map(json.loads, provenn("verify-policy", path, "--json").stdout.splitlines()))
    assert [each["verdict"] for each in answers] == ["holds", *["unknown"] * 3, "holds"]
    for answer, cause in zip(answers[1:4], ["`start`", "`Smin`", "no policy"], strict=True):
        assert cause in answer["reason"]
        assert cause in provenn.refuses("verify-policy", path, "--property", answer["property"])
    gate = provenn("verify-policy", path, "--expect", "holds", "--quiet", status=1)
    assert "always: unknown\n" in gate.stdout
    by_cegar = provenn("verify-policy", path, "--method", "cegar").stdout.splitlines()
    assert (by_cegar[0], by_cegar[-1]) == ("safe: holds", "4: unknown")

    model["automata"][0]["edges"][0]["guard"]["exp"] = "undeclared"
    assert "not declared" in provenn.refuses("verify-policy", jani.write_model(tmp_path, model))


def test_a_modelling_error_is_bad_input_and_costs_no_other_line(provenn, tmp_path):
    model = chain([variable("x", 0, 3)], [edge(None, True, destination(x=STEP))], False)
    model["properties"].append(jani.reachability("q", jani.probability("Pmax", op("=", "x", 1))))
    run = provenn("verify-policy", jani.write_model(tmp_path, model), "--quiet", status=2)
    assert run.stdout == "p: unknown\nq: holds, probability from 1 to 1\n"
    assert "`x` is assigned 4" in run.stderr


def write_partial_policy(folder, operator, factor):
    """Scores `a` with 10 + factor · f(1 - x), and so has no value at x = 2, or at x = 1 already."""
    operands = {"Div": ["one", "h"], "Pow": ["h", "half"]}.get(operator, ["h"])
    weights = {"one": [[1]], "half": [[0.5]], "v": [[factor, 0]], "c": [10, 0]}
    graph = helper.make_graph(
        [
            helper.make_node("Sub", ["one", "x"], ["h"]),
            helper.make_node(operator, operands, ["f"]),
            helper.make_node("Tanh", ["f"], ["g"]),
            helper.make_node("Gemm", ["g", "v", "c"], ["y"]),
        ],
        "policy",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 1])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, 2])],
        [numpy_helper.from_array(np.float32(value), name) for name, value in weights.items()],
    )
    onnx.save(helper.make_model(graph), folder / "policy.onnx")
    jani.write_policy(folder, ["x"], "ab", [([[0], [0]], [0, 0])], file="policy.onnx")


@pytest.mark.parametrize("operator", ["Sqrt", "Log", "Reciprocal", "Div", "Pow"])
@pytest.mark.parametrize("factor", [0, 1])
def test_a_policy_that_is_undefined_on_a_run_is_not_safe(provenn, tmp_path, operator, factor):
    path = jani.write_model(tmp_path, counter(tmp_path, last=2))
    proof = tmp_path / "safe.proof"
    provenn("verify-policy", path, "--method", "cegar", "--proof", proof, "--expect", "holds")
    write_partial_policy(tmp_path, operator, factor)
    for method in METHODS:
        assert "may be undefined" in provenn.refuses("verify-policy", path, "--method", method)

    # The model is safe whatever the policy chooses, so no step of this proof runs the network.
    parts = PolicyProof(proof)
    parts.bind_to(path, tmp_path / "policy.jani2nnet", tmp_path / "policy.onnx")
    assert provenn.check(parts.write(proof), path, status=1).stdout.startswith("rejected")
