"""A policy's inputs as expressions and one-hot groups, in files, on the command line and in Python.

`PROVENN_ENCODING_SEEDS=100-600` draws other cases, and more.
"""

import itertools
import json
import os
from fractions import Fraction

import jani
import onnx.parser
import pytest
from jani import destination, edge, op, variable
from test_policy_random import ACTIONS, Draw, Oracle, ask, distances, successors, value_iteration

import provenn as package

FIRST, LAST = map(int, os.environ.get("PROVENN_ENCODING_SEEDS", "0-5").split("-"))


class Encoded(Draw):
    """A random case whose network sees expressions and one-hot groups."""

    def __init__(self, seed):
        super().__init__(seed)
        draw = self.random
        name = draw.choice("xyz")
        rest = op("%", self.number(), 3)
        self.entries = [op("/", self.number(2), 10), self.condition(), self.number(2)]
        self.features = list(self.entries)
        lowest, highest = self.ranges[name]
        self.entries.append({"one-hot": name})
        self.features += [op("=", name, value) for value in range(lowest, highest + 1)]
        self.entries.append({"one-hot": rest, "values": [2, 0, 1]})
        self.features += [op("=", rest, value) for value in (2, 0, 1)]
        first, biases = self.layers[0]
        self.layers[0] = [[draw.randint(-3, 3) for _ in self.features] for _ in first], biases

    def observe(self, values):
        return [jani.evaluate(each, values) for each in self.features]

    def write(self, folder):
        path = super().write(folder)
        jani.write_policy(folder, self.features, ACTIONS, self.layers, input=self.entries)
        return path


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_all_methods_agree_with_enumeration(provenn, tmp_path, seed):
    case = Encoded(seed)
    question = [case.write(tmp_path), "--property=safe", *(f"--{flag}" for flag in case.flags)]
    oracle = Oracle(case)
    reached = distances(oracle.starts, lambda state: successors(oracle.steps(state)))
    if None in reached:
        return
    is_safe = all(oracle.steps(state) is not None for state in reached)
    values = value_iteration(reached, oracle.steps, max)
    for method in ("explicit", "cegar", "boxes", "abstraction", "bmc"):
        evidence = tmp_path / f"{method}.evidence"
        options = ["--method", method, "--steps", "1", "--probability", "--proof", evidence]
        answer = ask(provenn, *question, *options)
        if answer["verdict"] == "unknown":
            assert method in ("abstraction", "bmc")
            continue
        assert (answer["verdict"] == "holds") == is_safe, method
        if not is_safe:
            oracle.check_trace(answer["trace"])
            evidence.write_text(json.dumps(answer))
        provenn.check(evidence, *question, "--expect", answer["verdict"])
        if values:
            worst = max(values[state] for state in oracle.starts)
            assert answer["probability"]["upper"] == pytest.approx(worst, abs=1e-7)


def probe_model(folder):
    """From any state, `a` sets `said` to 1 and `b` to 2. The property is that it is never 1."""
    array = {"kind": "array", "base": jani.bounded(0, 2)}
    variables = [
        variable("x", -2, 5),
        variable("y", 0, 3),
        variable("said", 0, 2),
        {"name": "on", "type": "bool", "initial-value": False},
        {"name": "row", "type": array, "initial-value": {"op": "av", "elements": [2, 0]}},
        {"name": "gap", "type": jani.bounded(0, 9), "transient": True, "initial-value": 0},
    ]
    waits = op("=", "said", 0)
    edges = [edge("a", waits, destination(said=1)), edge("b", waits, destination(said=2))]
    twice = {"name": "twice", "type": "int", "parameters": [{"name": "n", "type": "int"}]}
    model = jani.one_automaton(
        variables,
        edges,
        constants=[{"name": "N", "type": "int", "value": 4}],
        functions=[{**twice, "body": op("*", 2, "n")}],
        properties=[jani.safety(op("=", "said", 1), start=jani.states(waits))],
    )
    gap = {"ref": "gap", "value": op("-", 5, "x")}
    model["automata"][0]["locations"] = [{"name": "l", "transient-values": [gap]}, {"name": "k"}]
    return jani.write_model(folder, model)


def seen(model, inputs, **state):
    """What the inputs give a network in one state."""
    row = {"x": 3, "y": 2, "said": 0, "on": True, "row[0]": 2, "row[1]": 1, "m.location": "l"}
    run = json.dumps({"verdict": "violated", "trace": [row | state]})
    question = package._policies.new_question(model, None, None, inputs, ["a", "b"])
    question.policy = "policy"
    call = package._call.Call("verify_policy", {})
    return call.run(package._installation.native.policy_inputs, question, run).trace[0]["input"]


@pytest.mark.parametrize(
    ("entry", "numbers"),
    [
        ("abs(x - 7) / 10", [0.4]),
        ("-x ^ 2 + 2 ** y * 1.5e1 - 7 // y - -x % 2", [-9 + 60 - 3 - 1]),
        ("if on and not x == 3 or y != 2 then 1 else max(x, y, N) - min(x, y)", [2]),
        ("0 <= y < x <= 2", [0]),
        ("row[y - 1] + twice(gap) + [5, 6, 7][y]", [12]),
        ("row", [2, 1]),
        ({"name": "gap", "automaton": None}, [2]),
        (op("/", "x", 4), [0.75]),
        (Fraction(1, 4), [0.25]),
        ("one_hot(x)", [0, 0, 0, 0, 0, 1, 0, 0]),
        ("one_hot(x % 3)", [1, 0, 0]),
        ("one_hot(x > y)", [0, 1]),
        ("one_hot(gap)", [0, 0, 1, 0, 0, 0, 0, 0, 0, 0]),
        ("one_hot(y / 2, [1.5, 1, N])", [0, 1, 0]),
        ("one_hot(m.location, [k, l])", [0, 1]),
        (package.one_hot({"name": "m", "index": 0}), [1, 0]),
        (package.one_hot("row"), [0, 0, 1, 0, 1, 0]),
        (package.one_hot("on", [True, False]), [1, 0]),
        ({"name": "y", "automaton": None, "one-hot": True}, [0, 0, 1, 0]),
    ],
)
def test_what_an_entry_gives(tmp_path, entry, numbers):
    assert seen(probe_model(tmp_path), [entry]) == numbers


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("z + 1", "input[0]: `z` is not declared"),
        ("x +", "expected a value at the end of `x +`"),
        ("x = 1", "`==` compares"),
        ("x if on else y", "if c then a else b"),
        ("one_hot(x) / 2", "is a whole input"),
        ("one_hot(x / 2)", "may be a fraction, so list the `values`"),
        ("one_hot(x, [1, 1])", "lists a value twice"),
        ("(" * 999 + "x", "nested more than"),
        ({"one_hot": "x"}, "did you mean `one-hot`?"),
        ({"name": "x", "values": [1]}, "only a one-hot group has `values`"),
        ("x ^ 300", "too large"),
        ("one_hot(y)", "1 entries, which give 4 numbers, but policy.nnet has 1 inputs"),
        ("6 / (x - 4)", "the policy's input[0]: this divides by zero"),
        ("row[y]", "the policy's input[0]: this divides by zero, or uses an index outside"),
        ("one_hot(y, [0])", "none of those of its one-hot group, at the end of this run"),
    ],
)
def test_a_bad_entry_is_named(provenn, tmp_path, entry, message):
    jani.write_policy(tmp_path, ["x"], "ab", [([[0], [0]], [0, 1])], input=[entry])
    assert message in provenn.refuses("verify-policy", probe_model(tmp_path))


@pytest.mark.parametrize("method", ["explicit", "cegar", "bmc"])
def test_a_tenth_is_exact(provenn, tmp_path, method):
    """In doubles 3 * 0.1 is above 0.3, and `a` would win."""
    jani.write_policy(tmp_path, ["x"], "ba", [([[0], [1]], ["0.3", 0])])
    question = [probe_model(tmp_path), "--policy", tmp_path / "policy.nnet", "--actions", "b, a"]
    proof = tmp_path / "proof"
    tied = [*question, "--inputs", "min(x, 3) * 0.1"]
    provenn("verify-policy", *tied, "--method", method, "--proof", proof, "--expect", "holds")
    provenn.check(proof, *tied, "--expect", "holds")
    ahead = [*question, "--inputs", "min(x, 3) * 0.1 + 1e-30"]
    provenn("verify-policy", *ahead, "--method", method, "--expect", "violated")
    provenn.check(proof, *ahead, status=1)


def test_one_hot_codes_are_suggested_and_never_guessed(provenn, tmp_path):
    model = probe_model(tmp_path)
    weights = [0] * 6 + [1, 0] + [0, 0, 0, 1]  # `a` wins where x is 4 and y is 3.
    jani.write_policy(tmp_path, weights, "ab", [([weights, [0] * 12], [0, 1.5])], input=["x", "y"])
    groups = json.loads(provenn.refuses("verify-policy", model).partition("inputs as ")[2])
    jani.write_policy(tmp_path, weights, "ab", [([weights, [0] * 12], [0, 1.5])], input=groups)
    answer = provenn.json("verify-policy", model)
    assert (answer["trace"][0]["x"], answer["trace"][0]["y"]) == (4, 3)
    jani.write_policy(tmp_path, [0] * 9, "ab", [([[0] * 9] * 2, [0, 1])], input=["x", "y"])
    assert "has 9 inputs; a one-hot group is written" in provenn.refuses("verify-policy", model)
    assert "--inputs" in provenn.refuses(
        "verify-policy", model, "--policy", tmp_path / "policy.nnet"
    )


def test_the_cliff_has_one_risk_in_every_encoding(provenn, shared):
    cases = shared / "data" / "cases" / "policies"
    derived = ["--inputs", "11 - dist, y", "--actions", "up,down,left,right"]
    for name, lists in [
        ("cliff.jani2nnet", []),
        ("cliff_onehot.jani2nnet", []),
        ("cliff.onnx", derived),
    ]:
        policy = ["--policy", cases / name, *lists, "--property", "fall"]
        answer = provenn.json("verify-policy", cases / "cliff.jani", *policy)
        assert answer["probability"]["upper"] == pytest.approx(0.00259447753, rel=1e-8)


def test_a_module_with_an_embedding_has_a_proof(provenn, tmp_path):
    torch = pytest.importorskip("torch")

    class Policy(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.table = torch.nn.Embedding(8, 2)
            self.last = torch.nn.Linear(6, 2)

        def forward(self, state):
            codes = torch.nn.functional.one_hot(state[:, 1], 4).float()
            return self.last(torch.cat([self.table(state[:, 0]), codes], 1).relu())

    torch.manual_seed(0)
    module, model = Policy(), probe_model(tmp_path)
    cells = list(itertools.product(range(8), range(4)))
    with torch.no_grad():
        leads = module(torch.tensor(cells)) @ torch.tensor([1.0, -1.0])
        module.last.bias[1] += leads.topk(2).values.mean()  # So `a` wins in one cell alone.
    x, y = cells[leads.argmax()]
    network = package.Network(module, torch.zeros(1, 2, dtype=torch.long))
    policy = {"inputs": ["x + 2", "y"], "actions": ["a", "b"]}
    result = package.verify_policy(model, network, **policy)
    assert (result.trace[0]["x"] + 2, result.trace[0]["y"]) == (x, y)
    assert package.check(result, model, policy=network, **policy)
    assert "x + 2" in result.to_html()

    policy["inputs"][1] = f"if y == {y} then {(y + 1) % 4} else y"
    proof = tmp_path / "proof"
    assert package.verify_policy(model, network, method="cegar", proof=proof, quiet=True, **policy)
    package.save_policy(tmp_path / "saved.jani2nnet", model, network, **policy)
    provenn.check(proof, model, "--policy", tmp_path / "saved.jani2nnet", "--expect", "holds")
    with pytest.raises(package.InputError, match="may get a fraction"):
        package.verify_policy(model, network, inputs=["(x + 2) / 2", "y"], actions=["a", "b"])


def test_a_scaled_network_is_not_saved_as_an_unscaled_one(tmp_path):
    jani.write_policy(tmp_path, "x", "ab", [([[1], [0]], [0, 1])])
    network = package.Network(tmp_path / "policy.nnet", nnet_scaling=True)
    saved = tmp_path / "saved.jani2nnet"
    with pytest.raises(package.InputError, match="nnet_scaling"):
        package.save_policy(saved, probe_model(tmp_path), network, inputs=["x"], actions=["a", "b"])
    assert not saved.exists()


@pytest.mark.parametrize(
    ("outputs", "is_read"), [("int64[1] greedy", True), ("int64[1] action, int64[1] greedy", False)]
)
def test_an_action_that_is_computed_from_the_best_index_is_not_dropped(
    provenn, tmp_path, outputs, is_read
):
    text = f"""<ir_version: 8, opset_import: ["": 17]>
    policy (float[1, 1] x) => ({outputs}) <float[1, 2] w = {{0, 1}}, int64[1] one = {{1}}> {{
      scores = MatMul(x, w)
      greedy = ArgMax<axis = 1, keepdims = 0>(scores)
      action = Sub(one, greedy)
    }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
    policy = ["--policy", tmp_path / "net.onnx", "--inputs", "x", "--actions", "a,b"]
    provenn("verify-policy", probe_model(tmp_path), *policy, status=0 if is_read else 2)
