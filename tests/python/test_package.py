"""The Python package's functions, against the command line."""

import gzip
import inspect
import json
import pickle
import re
from decimal import Decimal

import numpy as np
import onnx
import pytest
from command_line import BRAKING, EVERYDAY, EXAMPLES, FAILS, HOLDS, braking_specification

import provenn as pn
from provenn import X, Y

PARKING = EXAMPLES / "parking.system"
SHUTTLE = EXAMPLES / "policy/shuttle.jani"
SAFETY = EXAMPLES / "policy/safety.jani"
MONOTONIC = EXAMPLES / "monotonic.vnnlib"
MLP = EVERYDAY / "onnx/torch_mlp.onnx"

COMMANDS = {
    pn.verify: "verify",
    pn.radius: "radius",
    pn.output_range: "range",
    pn.verify_system: "verify-system",
    pn.verify_policy: "verify-policy",
    pn.simulate: "simulate",
}


def command_line(function, operands, keywords):
    words = [COMMANDS[function], *operands]
    for name, value in keywords.items():
        words.append("--" + name.replace("_", "-"))
        if isinstance(value, dict):
            words += [f"{key}={each}" for key, each in value.items()]
        elif isinstance(value, list):
            words.append(",".join(map(str, value)))
        elif value is not True:
            words.append(value)
    return words


@pytest.mark.parametrize(
    ("function", "operands", "keywords"),
    [
        (pn.verify, (BRAKING, HOLDS), {}),
        (pn.verify, (BRAKING, FAILS), {"seed": 3, "nnet_scaling": True}),
        (pn.verify, (BRAKING, HOLDS), {"method": "cleverest", "pgd_step_size": 0.5}),
        (pn.verify, (BRAKING, MONOTONIC), {}),
        (pn.verify, (BRAKING, HOLDS), {"timeout": 0}),
        (
            pn.verify,
            (EVERYDAY / "onnx/base.onnx", EVERYDAY / "vnnlib/point_box_decimal_a.vnnlib"),
            {},
        ),
        (pn.radius, (BRAKING,), {"point": [20, 20]}),
        (pn.radius, (BRAKING,), {"point": [20, 20], "norm": 2, "at": 30, "precision": 0.01}),
        (pn.radius, (BRAKING,), {"point": [20, 20], "lowest_wins": True, "label": 0, "rival": 1}),
        (pn.radius, (BRAKING,), {"point": [70, 1], "condition": FAILS, "max_radius": 3}),
        (pn.output_range, (BRAKING, HOLDS), {"precision": 0.001}),
        (pn.verify_system, (PARKING,), {"property": "parks"}),
        (pn.verify_system, (PARKING,), {"property": "parks", "const": {"gust": "0.06"}}),
        (pn.verify_policy, (SHUTTLE,), {"properties": SAFETY, "property": "from_depot"}),
        (pn.verify_policy, (SHUTTLE,), {"properties": SAFETY, "property": 1, "probability": True}),
        (
            pn.verify_policy,
            (SHUTTLE,),
            {"properties": SAFETY, "property": 1, "method": "bmc", "steps": 2, "disable": "all"},
        ),
    ],
)
def test_the_answer_is_the_command_lines(provenn, function, operands, keywords):
    keywords = {**keywords, "threads": 1}
    words = command_line(function, operands, keywords)
    expected = provenn.json(*words)
    result = pickle.loads(pickle.dumps(function(*operands, **keywords, quiet=True)))
    assert json.loads(result.to_json()) == {**expected, "seconds": result.seconds}
    assert result.to_text() == provenn(*words).stdout
    assert bool(result) == (expected["verdict"] == "holds")

    for name in expected.keys() - {"format", "seconds"}:
        assert name in dir(pn.Result), f"{name} has no declared type"
        attribute = getattr(result, name)
        if name == "counterexample":
            for part, value in expected[name].items():
                assert np.array_equal(getattr(attribute, part), value)
        elif name == "ranges":
            assert [each._asdict() for each in attribute] == expected[name]
        else:
            as_stored = attribute._asdict() if isinstance(attribute, tuple) else attribute
            assert as_stored == expected[name]


@pytest.mark.parametrize("function", COMMANDS)
def test_every_option_of_a_command_is_a_typed_keyword(provenn, function):
    from provenn import _options

    parameters = inspect.signature(function).parameters
    common = getattr(_options, re.search(r"\[(\w+)\]", parameters["options"].annotation)[1])
    keywords = {*parameters, *common.__annotations__}
    options = re.findall(r"^ +(?:-\w,)?--([\w-]+)", provenn(COMMANDS[function], "-h").stdout, re.M)
    of_the_terminal = {
        "help",
        "json",
        "csv",
        "verbose",
        "no-applicability-filter",
        "no-nnet-scaling",
    }
    assert {name.replace("-", "_") for name in set(options) - of_the_terminal} <= keywords


def test_a_network_may_come_in_any_form():
    specification = EVERYDAY / "vnnlib/torch_mlp_a.vnnlib"
    content = MLP.read_bytes()
    loaded = pn.Network(content).load()
    forms = [str(MLP), content, gzip.compress(content), bytearray(content), onnx.load(MLP), loaded]
    forms += [pickle.loads(pickle.dumps(each)) for each in (loaded, pn.Network(MLP))]
    expected = pn.output_range(MLP, specification, precision=0.1, threads=1).ranges
    for form in forms:
        assert pn.output_range(form, specification, precision=0.1, threads=1).ranges == expected
    assert pn.verify(BRAKING.read_bytes(), HOLDS).verdict == "holds"
    assert pn.verify({"slow": BRAKING.read_bytes()}, MONOTONIC).verdict == "holds"


def test_a_network_is_read_once(tmp_path):
    (file := tmp_path / "copy.nnet").write_bytes(BRAKING.read_bytes())
    network = pn.Network(file).load()
    file.unlink()
    assert pn.verify(network, HOLDS).verdict == "holds"


def test_a_changed_file_does_not_stand_in_for_the_network(tmp_path):
    (file := tmp_path / "copy.nnet").write_bytes(BRAKING.read_bytes())
    network = pn.Network(file).load()
    result = pn.verify(network, FAILS)
    file.write_bytes(b"// retrained\n" + BRAKING.read_bytes())
    for read_again in (pickle.dumps, pn.Network.to_bytes, lambda n: pn.check(result, n, FAILS)):
        with pytest.raises(pn.InputError, match="has changed"):
            read_again(network)


def test_a_checked_specification_says_what_must_hold():
    with pytest.raises(pn.InputError, match="what must hold"):
        pn.check(pn.verify(BRAKING, FAILS), BRAKING, pn.Specification([0, 0], [100, 40]))


def test_vnnlib_may_come_in_any_form():
    text = FAILS.read_text()
    windows = "\ufeff" + text.replace("\n", "\r\n")
    for form in (str(FAILS), text, windows, windows.encode(), gzip.compress(text.encode())):
        assert pn.verify(BRAKING, form).verdict == "violated"


@pytest.mark.parametrize(
    ("function", "operands", "keywords"),
    [
        (pn.verify, ("absent.onnx", HOLDS), {}),
        (pn.verify, (BRAKING, "absent.vnnlib"), {}),
        (pn.verify, (MLP, HOLDS), {}),
        (pn.verify, (BRAKING, HOLDS), {"timeout": -1}),
        (pn.verify, (BRAKING, HOLDS), {"threads": 1.5}),
        (pn.verify, (BRAKING, HOLDS), {"method": "magic"}),
        (pn.verify, (BRAKING, HOLDS), {"expect": "unsat"}),
        (pn.radius, (BRAKING,), {"point": [1, 2], "norm": 3}),
        (pn.radius, (BRAKING,), {"point": [1, 2], "label": 7}),
        (pn.radius, (BRAKING,), {"point": [1, 2], "rival": -1}),
        (pn.verify_system, (PARKING,), {"property": "park"}),
        (pn.verify_system, (PARKING,), {"property": "parks", "const": {"gale": 1}}),
        (pn.simulate, (PARKING,), {"runs": 0}),
        (pn.verify_policy, (SHUTTLE,), {"properties": SAFETY, "property": 0, "disable": "some"}),
    ],
)
def test_an_error_has_the_command_lines_message(provenn, function, operands, keywords):
    with pytest.raises(pn.InputError) as raised:
        function(*operands, **keywords)
    message = provenn.refuses(*command_line(function, operands, keywords))
    assert f"error: {pickle.loads(pickle.dumps(raised.value))}" == message.replace(
        "1e+06", "1000000"
    )


def test_misuse_is_named():
    with pytest.raises(
        TypeError, match=r"verify\(\) got an unexpected keyword argument 'time_out'"
    ):
        pn.verify(BRAKING, HOLDS, time_out=1)
    with pytest.raises(TypeError, match="unexpected keyword argument 'timeot'"):
        pn.verify(BRAKING, HOLDS, timeot=None)
    with pytest.raises(TypeError, match="unexpected keyword argument 'method'"):
        pn.simulate(PARKING, method="auto")
    with pytest.raises(TypeError, match=r"a network is a path.* not int"):
        pn.verify(3, HOLDS)
    with pytest.raises(TypeError, match=r"a specification is .* not Condition"):
        pn.verify(BRAKING, Y[0] > 0)
    with pytest.raises(pn.InputError, match="give nnet_scaling to Network"):
        pn.verify(pn.Network(BRAKING), HOLDS, nnet_scaling=True)
    with pytest.raises(pn.InputError, match=r"point has the shape \(3,\), but the network takes"):
        pn.radius(BRAKING, [1, 2, 3])
    for content in (b"", b"\x08junk", gzip.compress(MLP.read_bytes())[:50]):
        with pytest.raises(pn.InputError, match=r"^mine: "):
            pn.Network(content, name="mine").load()
    with pytest.raises(pn.InputError, match=r"caf.*no such file"):
        pn.verify("caf\udce9.onnx", HOLDS)
    with pytest.raises(AttributeError):
        pn.verify(BRAKING, FAILS).verdict = "holds"


def test_an_unexpected_verdict_fails_a_test():
    assert pn.verify(BRAKING, FAILS, expect="violated").verdict == "violated"
    with pytest.raises(AssertionError, match="expected holds, but the verdict is violated"):
        pn.verify(BRAKING, FAILS, expect="holds")


def test_a_warning_points_at_the_caller(tmp_path):
    specification = braking_specification(tmp_path, "(= X_0 X_1 0)", "(= Y_0 0.2)")
    with pytest.warns(UserWarning) as caught:
        result = pn.verify(BRAKING, specification)
    assert [str(each.message) for each in caught] == result.warnings
    assert caught[0].filename == __file__
    strict = pn.verify(BRAKING, specification, must_survive_rounding=True, quiet=True)
    assert (result.verdict, strict.verdict, strict.counterexample) == ("violated", "unknown", None)


def test_a_radius_in_pythons_terms():
    by_class = pn.radius(BRAKING, np.array([[20, 20]]), domain=(0, [100, 21]))
    by_condition = pn.radius(BRAKING, [20, 20], must=Y[1] > Y[0], domain=([0, 0], [100, 21]))
    assert by_class.radius.robust_at < by_condition.radius.violated_at
    assert by_condition.radius.robust_at < by_class.radius.violated_at
    assert by_class.counterexample.inputs.shape == (1, 2)


def test_what_is_not_known_of_a_range_is_infinite():
    ends = dict.fromkeys(("lower", "lowest_seen", "highest_seen", "upper"))
    result = pn.Result.from_json(json.dumps({"format": 1, "verdict": "unknown", "ranges": [ends]}))
    assert result.ranges == [(-np.inf, np.inf, -np.inf, np.inf)]
    for text in ("", "[]", '{"format": 2, "verdict": "holds"}'):
        with pytest.raises(pn.InputError, match="not a result"):
            pn.Result.from_json(text)


def test_proved_starts_are_named_tuples():
    regions = [
        {"lower": [0.0], "upper": [1.0], "holds": True, "safe_steps": 0},
        {"lower": [1.0], "upper": [4.0], "holds": False, "safe_steps": 7},
    ]
    fields = {"format": 1, "verdict": "unknown", "starts": {"names": ["x"], "regions": regions}}
    result = pickle.loads(pickle.dumps(pn.Result.from_json(json.dumps(fields))))
    assert result.starts == (["x"], [((0,), (1,), True, 0), ((1,), (4,), False, 7)])
    assert result.starts.regions[1].safe_steps == 7
    assert "starts=<2 regions>" in repr(result)
    assert "proved (25.0%): 0 <= x <= 1" in result.to_text()
    assert pn.Result.from_json('{"format": 1, "verdict": "unknown"}').starts is None


def test_simulation_and_replay(provenn):
    simulation = pn.simulate(PARKING, steps=5, runs=3, seed=2)
    printed = provenn("simulate", PARKING, "--steps", 5, "--runs", 3, "--seed", 2, "--json").stdout
    assert simulation.to_json() == printed
    assert [len(run) for run in simulation.runs] == [6, 6, 6]
    assert pn.simulate(PARKING, replay=simulation).runs == simulation.runs

    gusty = {"const": {"gust": Decimal("0.06")}}
    result = pn.verify_system(PARKING, "parks", **gusty)
    (run,) = pn.simulate(PARKING, replay=result, **gusty).runs
    assert [step["p"] for step in run] == [step["p"] for step in result.trace]
    with pytest.warns(UserWarning, match="some runs are missing"):
        assert pn.simulate(PARKING, timeout=0).runs == []


def test_a_systems_network_may_be_in_memory(tmp_path):
    idle = onnx.load(EXAMPLES / "parking.onnx")
    assert pn.verify_system(PARKING, "parks", network={"agent": idle}).verdict == "holds"
    for weights in idle.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT:
            zeros = 0 * onnx.numpy_helper.to_array(weights)
            weights.CopyFrom(onnx.numpy_helper.from_array(zeros, weights.name))
    milp = tmp_path / "parks.lp"
    result = pn.verify_system(PARKING, "parks", network={"agent": idle}, write_milp=milp)
    assert result.verdict == "violated"
    assert "Subject To" in milp.read_text()


def test_a_float_constant_is_its_exact_value(tmp_path):
    (system := tmp_path / "tenth.system").write_text(
        "const c = 0\nstate x = c\nnext x = x\nproperty p: at[0] x <= 0.1\n"
    )
    for constant, verdict in (0.1, "violated"), ("0.1", "holds"), (Decimal("0.1"), "holds"):
        assert pn.verify_system(system, const={"c": constant}, quiet=True).verdict == verdict


def test_the_properties_can_be_listed():
    assert pn.list_properties(PARKING)[:2] == ["stays_on_track", "parks"]
    assert pn.policy_properties(SHUTTLE, properties=SAFETY) == ["from_depot", "from_open_track"]


def test_a_proof_is_checked(provenn, tmp_path):
    proof = tmp_path / "braking.proof"
    network = pn.Network(BRAKING.read_bytes())
    near = pn.Specification([0, 10], [10, 40], Y[1] > Y[0])
    assert pn.verify(network, near, proof=proof)
    assert pn.check(proof, network, near) == pn.Check(True, "")
    rejected = pn.check(proof, network, pn.Specification([0, 10], [90, 40], Y[1] > Y[0]))
    assert not rejected and rejected.message

    assert pn.verify({"slow": BRAKING}, MONOTONIC, proof=proof)
    assert pn.check(proof, {"slow": BRAKING}, MONOTONIC)
    assert provenn.check(proof, MONOTONIC, "--network", f"slow={BRAKING}").stdout == "accepted\n"
    with pytest.raises(pn.InputError, match="absent: no such file"):
        pn.check("absent", BRAKING, HOLDS)


def test_a_proof_of_something_else_is_rejected(tmp_path):
    proof = tmp_path / "braking.proof"
    assert pn.output_range(BRAKING, FAILS, proof=proof)
    assert "Y_0 >=" in pn.check(proof, BRAKING, FAILS, question="output_range").message
    assert not pn.check(proof, BRAKING, FAILS)

    result = pn.verify(BRAKING, FAILS)
    assert "violated" in pn.check(result, BRAKING, FAILS).message
    assert not pn.check(result, BRAKING, HOLDS)
    (saved := tmp_path / "saved.json").write_text(result.to_json())
    assert not pn.check(saved, BRAKING, FAILS)
    assert pn.check(saved, BRAKING, FAILS, expect="violated")


@pytest.mark.parametrize("kept", [{"label": 1}, {"must": Y[1] > Y[0] + X[0] / 100}])
def test_a_radius_is_checked_with_its_own_keywords(tmp_path, kept):
    asked = {"point": np.array([20.1, 20]), "domain": (0, np.inf), "timeout": 60, **kept}
    robust_at = pn.radius(BRAKING, **asked, proof=tmp_path / "proof").radius.robust_at
    assert str(robust_at) in pn.check(tmp_path / "proof", BRAKING, **asked).message
    assert not pn.check(tmp_path / "proof", BRAKING, **asked, at=robust_at + 1)
