"""`verify-policy`: its example, the readers, the semantics, and the probabilities."""

import json
import time
from fractions import Fraction

import jani
import numpy as np
import onnx
import policies
import pytest
from command_line import EXAMPLES
from jani import destination, edge, op, variable
from onnx import helper, numpy_helper

SHUTTLE = [
    EXAMPLES / "policy" / "shuttle.jani",
    "--properties",
    EXAMPLES / "policy" / "safety.jani",
]
METHODS = ["auto", "explicit", "abstraction", "cegar", "boxes", "bmc"]
STEP = op("+", "x", 1)


def counter(folder, scores=(1, 0), last=3, **more):
    """`a` counts up to `last`, `b` is never applicable, and 3 is unsafe."""
    edges = [edge("a", op("<", "x", last), destination(x=STEP)), edge("b", False, destination())]
    predicates = [op("≥", "x", each) for each in (1, 2, 3)]
    properties = [jani.safety(op("=", "x", 3), predicates=predicates, **more)]
    jani.write_policy(folder, ["x"], "ab", [([[0], [0]], list(scores))])
    return jani.one_automaton([variable("x", 0, 3)], edges, properties=properties)


def ask(provenn, folder, model, *options):
    return provenn.json("verify-policy", jani.write_model(folder, model), *options)


def chain(variables, edges, target, **more):
    properties = [jani.reachability("p", jani.probability("Pmax", target))]
    return jani.one_automaton(variables, edges, properties=properties, **more)


def assert_encloses(answer, exact):
    lower, upper = answer["probability"]["lower"], answer["probability"]["upper"]
    assert lower <= exact <= upper <= lower * (1 + 1e-8)


def test_example(provenn):
    assert (
        provenn("verify-policy", *SHUTTLE).stdout
        == "from_depot: holds\nfrom_open_track: violated\n"
    )
    risky = provenn.json("verify-policy", *SHUTTLE, "--property", "1", "--probability")
    assert_encloses(risky, Fraction(1, 10))
    assert list(risky["trace"][0]) == ["step", "position", "speed", "action"]
    assert risky["trace"][0]["position"] <= 14 < 20 < risky["trace"][-1]["position"]

    depot = ["verify-policy", *SHUTTLE, "--property", "from_depot"]
    assert "safe only because it stalls" in provenn(*depot).stderr
    provenn(*depot, "--applicability-filter", "--expect", "violated")
    provenn(*depot, "--stall-is-unsafe", "--expect", "violated")
    strict = provenn.json(*depot, "--stall-is-unsafe", "--goal-terminal")
    assert (strict["verdict"], strict["warnings"]) == ("holds", [])


def test_enhancements_change_the_work_and_not_the_abstraction(provenn):
    def counts(*off):
        options = ["--property", "0", "--method", "abstraction", "--disable", ",".join(off)]
        return provenn.json("verify-policy", *SHUTTLE, *options)["statistics"]

    fast, relaxed, plain = counts(), counts("branch-and-bound"), counts("all")
    assert fast["abstract_transitions"] == relaxed["abstract_transitions"]
    assert fast["abstract_transitions"] == plain["abstract_transitions"]
    assert "smt_tests" not in fast
    assert relaxed["relaxed_tests"] > 0
    assert plain["smt_tests"] > relaxed.get("smt_tests", 0)
    assert "not `speed`" in provenn.refuses(
        "verify-policy", *SHUTTLE, "--property=0", "--disable=speed"
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("second", "verdict"), [("0.3", "violated"), ("0.30000000000000000000001", "holds")]
)
def test_a_tie_goes_to_the_first_output_exactly(provenn, tmp_path, method, second, verdict):
    model = counter(tmp_path)
    hidden = ([[0], [0]], ["0.1", "0.2"])
    jani.write_policy(tmp_path, ["x"], "ab", [hidden, ([[1, 1], [0, 0]], [0, second])])
    assert ask(provenn, tmp_path, model, "--method", method)["verdict"] == verdict


def test_the_command_line_overrides_the_filter_of_the_interface(provenn, tmp_path):
    model = counter(tmp_path)
    jani.write_policy(tmp_path, ["x"], "ab", [([[0], [0]], [0, 1])], filter=True)
    assert ask(provenn, tmp_path, model)["verdict"] == "violated"
    assert ask(provenn, tmp_path, model, "--no-applicability-filter")["verdict"] == "holds"


def test_the_initial_state_is_a_start_state(provenn, tmp_path):
    answer = ask(provenn, tmp_path, counter(tmp_path, start=jani.states(False)))
    assert answer["verdict"] == "violated"
    assert "initial state" in answer["warnings"][0]


@pytest.mark.parametrize("method", METHODS)
def test_an_assignment_out_of_bounds_is_shown_with_its_path(provenn, tmp_path, method):
    model = counter(tmp_path, last=9)
    model["properties"][0]["expression"]["reach"] = jani.states(False)
    path = jani.write_model(tmp_path, model)
    message = provenn.refuses("verify-policy", path, "--method", method)
    assert "automata[0].edges[0]: `x` is assigned 4, outside its bounds from 0 to 3" in message
    assert message.endswith("this run: (x=0) a (x=1) a (x=2) a (x=3) a")


@pytest.mark.parametrize("activation", ["Relu", "Tanh"])
@pytest.mark.parametrize("method", ["explicit", "cegar", "abstraction"])
def test_onnx_policy(provenn, tmp_path, activation, method):
    """It counts while f(x / 100) is below a limit, which 150 is and 151 is not."""
    limit = 1.505 if activation == "Relu" else np.tanh(1.505)
    weights = {"w": [[0.01]], "v": [[0, 1000]], "c": [1000 * limit, 0]}
    graph = helper.make_graph(
        [
            helper.make_node("MatMul", ["x", "w"], ["h"]),
            helper.make_node(activation, ["h"], ["g"]),
            helper.make_node("Gemm", ["g", "v", "c"], ["s"]),
            helper.make_node("Softmax", ["s"], ["y"]),
        ],
        "policy",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", 1])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["batch", 2])],
        [numpy_helper.from_array(np.float32(value), name) for name, value in weights.items()],
    )
    onnx.save(helper.make_model(graph), tmp_path / "policy.onnx")
    jani.write_policy(tmp_path, ["x"], "ab", [([[0], [0]], [0, 0])], file="policy.onnx")
    for unsafe, verdict in [(151, "violated"), (152, "holds")]:
        predicates = [op("≥", "x", 151), op("≥", "x", 152)]
        start = jani.states(op("≤", "x", 150))
        model = jani.one_automaton(
            [variable("x", 0, 500)],
            [edge("a", op("<", "x", 500), destination(x=STEP))],
            properties=[jani.safety(op("≥", "x", unsafe), start=start, predicates=predicates)],
        )
        answer = ask(provenn, tmp_path, model, "--method", method)
        assert answer["verdict"] == verdict

        path, saved = tmp_path / "model.jani", tmp_path / verdict
        if verdict == "violated":
            saved.write_text(json.dumps(answer))
        elif activation == "Relu":
            ask(provenn, tmp_path, model, "--method", method, "--proof", saved)
        else:
            assert "piecewise linear" in provenn.refuses("verify-policy", path, "--proof", saved)
            continue
        provenn.check(saved, path, "--expect", verdict)


def test_inputs_may_be_locals_cells_and_locations(provenn, tmp_path):
    model = counter(tmp_path)
    array = {"kind": "array", "base": jani.bounded(0, 9)}
    cells = {"op": "ac", "var": "i", "length": 3, "exp": op("*", "i", 2)}
    model["automata"][0]["variables"] = [{"name": "own", "type": array, "initial-value": cells}]
    model["automata"][0]["locations"].insert(0, {"name": "unused"})
    inputs = [
        {"name": "own", "automaton": {"name": "m", "index": 0}, "index": 2},
        {"name": "m", "index": 0},
    ]
    for rival, verdict in [(41, "violated"), (41.5, "holds")]:
        jani.write_policy(tmp_path, inputs, "ab", [([[10, 1], [0, 0]], [0, rival])])
        assert ask(provenn, tmp_path, model)["verdict"] == verdict


def test_a_vast_start_set_is_not_listed(provenn, tmp_path):
    names = [f"v{i}" for i in range(8)]
    total = "x"
    for name in names:
        total = op("+", total, name)
    variables = [variable("x", 0, 1000), variable("v0", 0, 1000, 1000)]
    variables += [variable(name, 0, 1000) for name in names[1:]]
    edges = [
        edge("a", op(">", name, 0), destination(x=STEP, **{name: op("-", name, 1)}))
        for name in names
    ]
    start = jani.states(op("∧", op("=", total, 1000), op("=", "x", 0)))
    jani.write_policy(tmp_path, ["x"], "ab", [([[0], [1]], [2.5, 0])])
    for unsafe, verdict in [(3, "violated"), (4, "holds")]:
        properties = [jani.safety(op("≥", "x", unsafe), start=start)]
        model = jani.one_automaton(variables, edges, properties=properties)
        assert ask(provenn, tmp_path, model, "--timeout", "100")["verdict"] == verdict

    for method in ("explicit", "bmc"):
        began = time.monotonic()
        answer = ask(provenn, tmp_path, model, "--method", method, "--timeout", "0.2")
        assert answer["verdict"] == "timed-out" or method == "bmc"
        assert time.monotonic() - began < 5


def test_a_chain_that_fools_value_iteration(provenn, tmp_path):
    """Each end is reached once in 2^60 tries, and every failure leads back to the middle."""
    away = [(op("<", "x", 0), -1), (op(">", "x", 0), 1)]
    edges = [edge(None, op("=", "x", 0), destination("p", x=-1), destination(op("-", 1, "p"), x=1))]
    for side, step in away:
        inside = op("∧", side, op("<", {"op": "abs", "exp": "x"}, 61))
        edges.append(
            edge(None, inside, destination(0.5, x=op("+", "x", step)), destination(0.5, x=0))
        )
    constants = [{"name": "p", "type": "real"}]
    model = chain([variable("x", -61, 61)], edges, op("=", "x", -61), constants=constants)
    assert_encloses(ask(provenn, tmp_path, model, "--const", "p=2/7"), Fraction(2, 7))
    path = jani.write_model(tmp_path, model)
    assert "add --const p=VALUE" in provenn.refuses("verify-policy", path)
    assert "no constant `q`" in provenn.refuses("verify-policy", path, "--const", "q=1")
    assert "type real" in provenn.refuses("verify-policy", path, "--const", "p=true")


@pytest.mark.parametrize(
    ("relation", "bound", "verdict"),
    [
        ("≥", 0.3, "holds"),
        (">", 0.3, "violated"),
        ("≤", 0.3, "holds"),
        ("<", 0.3, "violated"),
        (">", 0, "holds"),
        ("≥", 1, "violated"),
        ("<", 0.4, "holds"),
    ],
)
def test_a_threshold_is_decided_exactly(provenn, tmp_path, relation, bound, verdict):
    outcomes = destination(0.15, x=1), destination(0.35, x=2), destination(0.5)
    model = chain([variable("x", 0, 2)], [edge(None, op("=", "x", 0), *outcomes)], True)
    query = op(relation, jani.probability("Pmin", op("=", "x", 1)), bound)
    model["properties"] = [jani.reachability("p", query, "∀")]
    assert ask(provenn, tmp_path, model)["verdict"] == verdict


def test_transient_values_and_recursive_functions(provenn, tmp_path):
    smaller = {"op": "call", "function": "half", "args": [op("-", "n", 1)]}
    body = {"op": "ite", "if": op("=", "n", 0), "then": 1, "else": op("/", smaller, 2)}
    eighth = {"op": "call", "function": "half", "args": [3]}
    edges = [edge(None, op("=", "x", 0), destination(eighth, "won"), destination(0.875, x=1))]
    done = {"name": "done", "type": "bool", "transient": True, "initial-value": False}
    half = {
        "name": "half",
        "type": "real",
        "parameters": [{"name": "n", "type": "int"}],
        "body": body,
    }
    model = chain([variable("x", 0, 1), done], edges, "done", functions=[half])
    won = {"name": "won", "transient-values": [{"ref": "done", "value": True}]}
    model["automata"][0]["locations"].append(won)
    assert_encloses(ask(provenn, tmp_path, model), Fraction(1, 8))


def nested(name, depth):
    return f'{{"op": "{name}", "left": true, "right": ' * depth + "true" + "}" * depth


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"mdp"', '"ctmc"', "type: the model type `ctmc` is not supported"),
        ('"op": "<"', '"op": "log"', "edges[0].guard.exp: the operator `log` is not supported"),
        ('"left": "x"', '"left": "y"', "edges[0].guard.exp.left: `y` is not declared"),
        ('"exp": false', '"exp": 1', "edges[1].guard.exp: expected a Boolean"),
        ('"exp": false', '"exp": ' + nested("⇒", 1000), "nested more than 400 deep"),
        ('"action": "a"', '"action": "c"', "edges[0].action: the model has no action `c`"),
        ('"action": "a"', '"rate": {"exp": 1}', "edges[0].rate: a rate is not supported"),
        ('"action": "a"', '"action": "a", "action": "b"', "stands twice"),
        (
            '"base": "int"',
            '"base": "real"',
            "variables[0].type: a state variable of the type `real`",
        ),
        (
            '"initial-value": 0',
            '"initial-value": 7',
            "the initial value of `x` is outside its type",
        ),
        ('["a"]', '["a", "b"]', "syncs[0]: the vector has 2 entries"),
        ('"file": "policy.jani2nnet",', "", "names no policy; give one with --policy"),
        ('"op": "PA"', '"op": "Pa"', "unknown operator `Pa`; did you mean `PA`?"),
        ('"type": "mdp",', '"type": "mdp"', "not JSON: parse error at line 1"),
    ],
    ids=lambda text: text[:24],
)
def test_bad_models_are_refused(provenn, tmp_path, old, new, message):
    path = jani.write_model(tmp_path, counter(tmp_path))
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    assert message in provenn.refuses("verify-policy", path)


def test_a_long_conjunction_with_a_byte_order_mark_is_read(provenn, tmp_path):
    path = jani.write_model(tmp_path, counter(tmp_path))
    text = path.read_text(encoding="utf-8").replace('"exp": false', '"exp": ' + nested("∧", 20000))
    text = text.replace('"jani-version": 1', '"jani-version": 1.0')
    path.write_text(text.replace(", ", ",\r\n\t"), encoding="utf-8-sig")
    assert provenn.json("verify-policy", path)["verdict"] == "violated"


def test_an_interface_must_fit_its_network(provenn, tmp_path):
    path = jani.write_model(tmp_path, counter(tmp_path))
    interface = tmp_path / "policy.jani2nnet"
    interface.write_text(json.dumps({**json.loads(interface.read_text()), "output": ["a"]}))
    assert "1 entries, but policy.nnet has 2 outputs" in provenn.refuses("verify-policy", path)


def test_published_answers(provenn, shared):
    folder = shared / "data" / "policies"
    small = [q for q in policies.known_rows(folder) if "barto" in q.name or "ci_4_3" in q.name]
    sizes = next(policies.abstractions(folder)).adding("--method", "abstraction")
    models = [q for q in policies.model_properties(folder) if "nand" not in q.name]
    for question in [*small, sizes, *models]:
        answer = provenn.json("verify-policy", *question.arguments)
        assert answer["verdict"] in ("holds", "violated"), question.name
        assert not policies.is_wrong(question, answer), question.name


def test_an_integer_is_not_cut_to_32_bits_silently(provenn, tmp_path):
    model = counter(tmp_path, start=jani.states(op("≥", "x", 4)))
    model["variables"][0]["type"] = "int"
    assert "32 bits" in provenn.refuses("verify-policy", jani.write_model(tmp_path, model))
    model = counter(tmp_path, start=jani.states(op("=", "x", 0)))
    model["variables"][0]["type"] = "int"
    assert ask(provenn, tmp_path, model)["verdict"] == "violated"


def test_restrict_initial_gives_initial_values(provenn, tmp_path):
    def restricted(start, condition, **more):
        model = counter(tmp_path, start=start, **more)
        del model["variables"][0]["initial-value"]
        model["restrict-initial"] = {"exp": condition}
        return model

    nowhere = jani.states(False)
    assert ask(provenn, tmp_path, restricted(nowhere, op("=", "x", 0)))["verdict"] == "violated"
    listed = {"op": "states-values", "values": [{"variables": []}]}
    assert ask(provenn, tmp_path, restricted(listed, op("=", "x", 0), last=2))["verdict"] == "holds"
    several = jani.write_model(tmp_path, restricted(listed, op("≤", "x", 1)))
    assert "no single initial value" in provenn.refuses("verify-policy", several)


def test_no_probability_rests_on_a_modelling_error(provenn, tmp_path):
    onward = edge(None, True, destination(x=1))
    vanishing = chain(
        [variable("x", 0, 1)], [onward, edge(None, True, destination("x"))], op("=", "x", 1)
    )
    provenn.refuses("verify-policy", jani.write_model(tmp_path, vanishing))
    dividing = chain([variable("x", 0, 1)], [onward], True)
    until = jani.probability("Pmax", op("=", "x", 1), stay=op(">", op("/", 1, "x"), 0))
    dividing["properties"] = [jani.reachability("p", until)]
    provenn.refuses("verify-policy", jani.write_model(tmp_path, dividing))
