"""Sync vectors that multiply out to astronomically many joint edges, over few states."""

import json

import jani
import pytest
from jani import destination, edge, op, variable

STATIONS = 60


def ring(folder, edges_of, properties):
    """All stations and a clock move together at `tick`. The policy ticks until `time` is 7."""
    clock = [
        edge("tick", op("<", "time", 9), destination(time=op("+", "time", 1))),
        edge("rest", True, destination()),
    ]
    automata = [
        {"name": f"m{i}", "locations": [{"name": "l"}], "initial-locations": ["l"], "edges": edges}
        for i, edges in enumerate([clock, *(edges_of(f"x{i}") for i in range(STATIONS))])
    ]
    variables = [variable("time", 0, 9), *(variable(f"x{i}", 0, 2, i % 3) for i in range(STATIONS))]
    model = jani.one_automaton(variables, [], ["tick", "rest"], properties=properties)
    model["automata"] = automata
    model["system"] = {
        "elements": [{"automaton": each["name"]} for each in automata],
        "syncs": [
            {"synchronise": ["tick"] * (STATIONS + 1), "result": "tick"},
            {"synchronise": ["rest"] + [None] * STATIONS, "result": "rest"},
        ],
    }
    jani.write_policy(folder, ["time"], ["tick", "rest"], [([[-1], [0]], [6.5, 0])])
    return jani.write_model(folder, model)


def counting(name):
    """Each station counts modulo 3, with an edge for each value: 3^60 joint edges."""
    return [edge("tick", op("=", name, i), destination(**{name: (i + 1) % 3})) for i in range(3)]


def counting_by_chance(name):
    """The same with one edge, and a destination for each value, whose probability is 0 or 1."""
    chances = [{"op": "ite", "if": op("=", name, i), "then": 1, "else": 0} for i in range(3)]
    ends = [destination(chance, **{name: (i + 1) % 3}) for i, chance in enumerate(chances)]
    return [edge("tick", True, *ends)]


def at(time, last):
    return op("∧", op("=", "time", time), op("=", f"x{STATIONS - 1}", last))


@pytest.mark.parametrize("edges_of", [counting, counting_by_chance])
def test_a_vast_product_is_searched_and_its_runs_are_checked(provenn, tmp_path, edges_of):
    path = ring(tmp_path, edges_of, [jani.safety(op("=", "time", 8))])
    answer = provenn.json("verify-policy", path, "--memory", 0.3)
    assert (answer["verdict"], answer["argument"]) == ("holds", "all 8 reachable states are safe")
    assert "multiply out" in provenn.refuses("verify-policy", path, "--method", "cegar")

    path = ring(tmp_path, edges_of, [jani.safety(at(7, last=0))])
    answer = provenn.json("verify-policy", path)
    assert [step["x1"] for step in answer["trace"]] == [1, 2, 0, 1, 2, 0, 1, 2]
    (tmp_path / "run.json").write_text(json.dumps(answer))
    assert "unsafe at step 7" in provenn.check(tmp_path / "run.json", path).stdout
    answer["trace"][3]["x30"] = 1
    (tmp_path / "run.json").write_text(json.dumps(answer))
    assert "from step 2" in provenn.check(tmp_path / "run.json", path, status=1).stdout


def test_a_vast_product_has_probabilities(provenn, tmp_path):
    def edges_of(name):
        if name != f"x{STATIONS - 1}":
            return counting(name)
        return [edge("tick", True, destination(0.25, **{name: 0}), destination(0.75))]

    asked = jani.reachability("p", jani.probability("Pmax", at(3, last=2)))
    bounds = provenn.json("verify-policy", ring(tmp_path, edges_of, [asked]))["probability"]
    assert list(bounds.values()) == pytest.approx([0.75**3] * 2)


def test_a_modelling_error_in_a_vast_product_names_its_edges(provenn, tmp_path):
    def edges_of(name):
        edges = counting(name)
        if name == "x4":
            edges[2]["destinations"] = [destination(x4=3)]
        return edges

    message = provenn.refuses("verify-policy", ring(tmp_path, edges_of, [jani.safety(False)]))
    assert "automata[4].edges[1] with automata[5].edges[2] with automata[6].edges[0]" in message
    assert "`x4` is assigned 3, outside its bounds from 0 to 2" in message


def test_joint_edges_whose_bounds_contradict_do_not_count(provenn, tmp_path):
    """Every station reads the clock, so only 9 of the 9^60 joint edges can be enabled."""

    def edges_of(name):
        return [edge("tick", op("=", "time", i), destination(**{name: i % 3})) for i in range(9)]

    path = ring(tmp_path, edges_of, [jani.safety(op("=", "time", 8))])
    proof = tmp_path / "ring.proof"
    answer = provenn.json("verify-policy", path, "--method", "cegar", "--proof", proof)
    assert answer["verdict"] == "holds"
    provenn.check(proof, path)


def test_an_error_among_vastly_many_outcomes_is_reported_at_once(provenn, tmp_path):
    def edges_of(name):
        first = destination(0.5, **{name: 9 if name == "x0" else 0})
        return [edge("tick", True, first, destination(0.5, **{name: 9 if name == "x0" else 1}))]

    path = ring(tmp_path, edges_of, [jani.safety(op("=", "time", 8))])
    assert "at the end of this run" in provenn.refuses("verify-policy", path, "--memory", 0.3)


@pytest.mark.parametrize("method", ["boxes", "cegar"])
def test_an_edge_that_goes_nowhere_and_never_fires_is_harmless(provenn, tmp_path, method):
    nowhere = edge("a", op("≥", "x", 2), destination(0))
    undefined = edge("a", op("≥", op("/", "x", 0), 0), destination())
    safety = jani.safety(op("=", "x", 3))
    model = jani.one_automaton([variable("x", 0, 3)], [nowhere], properties=[safety])
    model["automata"].append(model["automata"][0] | {"name": "n", "edges": [undefined]})
    model["system"] = {
        "elements": [{"automaton": "m"}, {"automaton": "n"}],
        "syncs": [{"synchronise": ["a", "a"], "result": "a"}],
    }
    jani.write_policy(tmp_path, "x", "ab", [([[0], [0]], [1, 0])])
    path = jani.write_model(tmp_path, model)
    provenn("verify-policy", path, "--method", method, "--expect", "holds")
