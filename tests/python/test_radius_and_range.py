"""`radius`, `range` and the merging methods, as users run them."""

import csv
import json

import numpy as np
import onnxruntime
import pytest
from command_line import BRAKING, EVERYDAY, FAILS, HOLDS, braking_specification

# At (20, 20) the hidden neurons are 1.5, 0 and 0, so the example brakes. It coasts once
# 0.3 - 1.2 h_0 - 0.9 h_1 + 0.7 h_2 >= 0, where h_0 = 0.5 - 0.1 X_0 + 0.15 X_1.
POINT = ("--point", "20,20")
RADIUS = (1.5 - (0.3 + 0.7 * 0) / 1.2) / (0.25 + 0.7 * 0.1 / 1.2)
POINTS = np.array([[20.0, 20.0], [80.0, 5.0], [10.0, 30.0]])
LABELS = [1, 0, 0]


def bracket(result):
    return result["radius"]["robust_at"], result["radius"]["violated_at"]


@pytest.mark.parametrize("method", ["auto", "input-split", "neuron-split", "cleverest", "cegar"])
def test_the_radius_of_the_example(provenn, method):
    result = provenn.json("radius", BRAKING, *POINT, "--method", method)
    robust, violated = bracket(result)
    assert (result["verdict"], result["label"]) == ("holds", 1)
    assert robust < RADIUS <= violated <= robust + 1e-4
    found = result["counterexample"]
    assert max(abs(np.array(found["inputs"]) - 20)) <= violated
    assert found["outputs"][0] >= found["outputs"][1]


def test_the_other_norms(provenn):
    robust, violated = bracket(provenn.json("radius", BRAKING, *POINT, "--norm", "2"))
    distance = 1.5 / np.hypot(0.12 + 0.035, 0.18 + 0.035)
    assert robust < distance <= violated <= robust + 1e-4
    robust, violated = bracket(provenn.json("radius", BRAKING, *POINT, "--norm", "1"))
    assert robust < 1.5 / (0.18 + 0.035) <= violated <= robust + 1e-4
    count = ("radius", BRAKING, *POINT, "--norm", "0")
    assert bracket(provenn.json(*count, "--domain", "0:100")) == (0, 1)
    assert bracket(provenn.json(*count, "--domain", "15:25")) == (1, 2)
    assert bracket(provenn.json(*count, "--domain", "19:21")) == (2, None)
    assert "--domain" in provenn.refuses(*count)


def test_domains_conditions_and_labels(provenn, tmp_path):
    ask = ("radius", BRAKING, *POINT)
    robust, violated = bracket(provenn.json(*ask, "--domain", "0:100,20:40"))
    assert robust < 1.5 / 0.155 <= violated
    robust, violated = bracket(provenn.json(*ask, "--domain", "19:21"))
    assert (robust, violated) == (pytest.approx(1), None)
    robust, violated = bracket(
        provenn.json(*ask, "--condition", braking_specification(tmp_path, "(>= Y_0 Y_1)"))
    )
    assert robust < RADIUS <= violated
    assert provenn.json(*ask, "--lowest-wins")["label"] == 0
    wrong = provenn.json(*ask, "--label", "0")
    assert (wrong["verdict"], bracket(wrong)) == ("violated", (None, 0))
    provenn(*ask, "--at", "4", "--expect", "holds")
    provenn(*ask, "--at", "4.1", "--expect", "violated")
    assert provenn(*ask).stdout.startswith("holds\nrobust at 4.05")


def test_a_counterexample_replays_in_onnxruntime(provenn):
    network = EVERYDAY / "onnx" / "base.onnx"
    session = onnxruntime.InferenceSession(network)
    (port,) = session.get_inputs()
    point = np.full(port.shape[-1], -0.25)
    result = provenn.json("radius", network, "--point", ",".join(map(str, point)))
    found = np.array([result["counterexample"]["inputs"]], dtype=np.float32)
    assert abs(found - point).max() <= result["radius"]["violated_at"]
    assert session.run(None, {port.name: found})[0].argmax() != result["label"]


@pytest.mark.parametrize(
    "text",
    [
        "label,x0,x1\n1,20,20\n0,80,5\n0,10,30\n",
        "\ufeffName;X_1;X_0;Label\r\na;20,0;20;1\r\n\r\nb;5;80;0\r\nc;30;10;0\r\n",
        ",distance,speed,class\n0,20,20,1\n1,80,5,0\n2,10,30,0\n",
        "1\t20\t20\n0\t80\t5\n0\t10\t30",
        "2e1 20 1\n80 5 0\n10 30 0\n",
    ],
)
def test_many_labelled_points(provenn, tmp_path, text):
    table = tmp_path / "points.csv"
    table.write_bytes(text.encode())
    *lines, last = provenn("radius", BRAKING, "--point", table, "--at", "5").stdout.splitlines()
    rows = list(csv.DictReader(lines))
    assert [row["verdict"] for row in rows] == ["violated", "holds", "violated"]
    assert float(rows[0]["robust_at"]) == pytest.approx(RADIUS, abs=1e-4)
    assert "certified accuracy at 5: 1 of 3" in last


@pytest.mark.parametrize("kind", ["<f8", ">f4", "<f2", "<i8", "u1"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_points_from_numpy(provenn, tmp_path, kind, order):
    np.save(tmp_path / "points.npy", np.array(POINTS, dtype=kind, order=order))
    np.save(tmp_path / "labels.npy", LABELS)
    files = ("--point", tmp_path / "points.npy", "--label", tmp_path / "labels.npy")
    lines = provenn("radius", BRAKING, *files, "--at", "4", "--json").stdout.splitlines()
    first, _, _, summary = map(json.loads, lines)
    assert first["radius"]["robust_at"] == pytest.approx(RADIUS, abs=1e-4)
    assert summary["certified_accuracy"] == 2 / 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# a comment\n20,20\n#N/A,5\n", "line 3: '#N/A'"),
        ("nan,nan\n20,20\n", "line 1: 'nan'"),
        ("X_0,X_1\n0,5,0,7\n", "4 cells"),
    ],
)
def test_no_number_is_dropped_silently(provenn, tmp_path, text, cause):
    (tmp_path / "points.csv").write_text(text)
    assert cause in provenn.refuses("radius", BRAKING, "--point", tmp_path / "points.csv")


def test_a_first_row_that_may_be_a_header_gets_a_warning(provenn, tmp_path):
    (tmp_path / "points.csv").write_text('"[0,1]"\n"[20,20]"\n')
    run = provenn("radius", BRAKING, "--point", tmp_path / "points.csv")
    assert "header" in run.stderr and ",4.05" in run.stdout.splitlines()[2]


def test_a_cut_numpy_file_is_refused(provenn, tmp_path):
    path = tmp_path / "points.npy"
    np.save(path, POINTS)
    whole = path.read_bytes()
    for length in (7, 9, 40, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert "points.npy" in provenn.refuses("radius", BRAKING, "--point", path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "--point"),
        (("--point", "1,2,0"), "3 coordinates"),
        (("--point", "1,,2"), "missing"),
        (("--point", "1,two"), "'two'"),
        (("--point", "missing.csv"), "missing.csv"),
        ((*POINT, "--rival", "1"), "own class"),
        ((*POINT, "--rival", "2"), "0 to 1"),
        ((*POINT, "--precision", "0"), "precision"),
        ((*POINT, "--domain", "0:1"), "outside its domain"),
        ((*POINT, "--domain", "0,1"), "LOW:HIGH"),
    ],
)
def test_bad_questions(provenn, arguments, cause):
    assert cause in provenn.refuses("radius", BRAKING, *arguments)


def test_the_range_of_the_example(provenn, tmp_path):
    # Y_1 is least at (10, 10) and greatest at (0, 40).
    result = provenn.json("range", BRAKING, HOLDS, "--precision", "1e-6")
    braking = result["ranges"][1]
    assert result["verdict"] == "holds"
    assert 1 - 1e-6 <= braking["lower"] <= 1 <= braking["lowest_seen"] <= 1 + 1e-6
    assert 8.3 - 1e-6 <= braking["highest_seen"] <= 8.3 <= braking["upper"] <= 8.3 + 1e-6
    assert provenn("range", BRAKING, HOLDS).stdout.splitlines()[3].startswith("Y_1")

    empty = braking_specification(tmp_path, "(<= 1 X_0 0)", "(<= 0 X_1 1)")
    result = provenn.json("range", BRAKING, empty)
    assert result["ranges"] == [] and "empty" in result["warnings"][0]


@pytest.mark.parametrize("method", ["cleverest", "cegar"])
@pytest.mark.parametrize("abstraction", ["saturation", "indicator", "attack"])
def test_both_loops_with_each_abstraction(provenn, method, abstraction):
    options = ("--method", method, "--abstraction", abstraction)
    holds = provenn.json("verify", BRAKING, HOLDS, *options)
    fails = provenn.json("verify", BRAKING, FAILS, *options)
    assert (holds["verdict"], fails["verdict"], holds["method"]) == ("holds", "violated", method)
    assert holds["statistics"]["verifier_calls"] >= 1
    assert (fails["statistics"]["test_counterexamples"] > 0) == (method == "cleverest")
    assert {"first_abstraction_neurons", "last_abstraction_neurons"} < holds["statistics"].keys()


def test_merging_names_what_it_cannot_handle(provenn):
    files = (EVERYDAY / "onnx" / "sigmoid.onnx", EVERYDAY / "vnnlib" / "sigmoid_a.vnnlib")
    assert "sigmoid" in provenn.refuses("verify", *files, "--method", "cleverest").split(":", 1)[1]


def test_a_timeout_leaves_a_true_bracket(provenn, shared):
    network = shared / "data/acasxu-papers/nnet/ACASXU_run2a_1_1_batch_2000.nnet"
    question = ("--point", "0,0,0,0,0", "--lowest-wins", "--precision", "1e-15", "--timeout", "0.5")
    robust, violated = bracket(provenn.json("radius", network, *question))
    assert robust <= 0.03248 and (violated is None or violated >= 0.03223)
