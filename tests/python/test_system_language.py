"""What `.system` files mean, and what is said of those that are wrong."""

import json
from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest
from command_line import EXAMPLES
from onnx import TensorProto, helper, numpy_helper

PARKING = EXAMPLES / "parking.system"


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "test.system").write_bytes(text.encode())
        return tmp_path / "test.system"

    return write


VALUES = {
    "0.1 + 0.2 == 0.3": True,
    "-2^2": -4,
    "2^3^2": 512,
    "1 - 2 - 3": -4,
    "12 / 2 / 3": 2,
    "1e-3 * 1E3": 1,
    "1 < 2 <= 2 != 3": True,
    "3 > 2 > 2": False,
    "false implies false implies false": True,
    "not true or true and false": False,
    "not 1 > 2": True,
    "if x > 0 then 1 else if x > -1 then 2 else 3": 1,
    "1 + (if x > 5 then 1/0 else 2)": 3,
    "x < 5 or 1/0 > 0": True,
    "5 < x < [1][7]": False,
    "[1, 2] * [3, 4] + x": [5, 10],
    "[[1, 2], [3, 4]] @ [x, 1]": [4, 10],
    "[x, 1] @ [[1, 2], [3, 4]]": [5, 8],
    "([[1, 2], [3, 4]] @ [[0, 1], [x, 0]])[1]": [8, 3],
    "[1, 2] @ [x, x]": 6,
    "[5, 6, 7, 8][x:x + 2]": [7, 8],
    "[[1, 2], [3, 4], [5, 6]][x][1]": 6,
    "join(x, [1, 2][1:], zeros(2))": [2, 2, 0, 0],
    "argmax([1, x, 2])": 1,
    "argmin([x, 1, 1])": 1,
    "argmax([1, x, 2]) == 2": False,
    "[min(3, x, 4), max([1, x]), sum([x, x, 1])]": [2, 2, 5],
    "clip([-3, 0, 3], -1, [x, x, x])": [-1, 0, 2],
    "abs([-x, x]) + relu([-x, x])": [2, 4],
    "sqrt(0.09) == 0.3": True,
    "[sin(x), cos(x), tanh(x)]": [np.sin(2), np.cos(2), np.tanh(2)],
    "[exp(x), sigmoid(x), sqrt(x)]": [np.exp(2), 1 / (1 + np.exp(-2)), np.sqrt(2)],
    "step + x^0": 1,
}


def test_expressions(provenn, write):
    lines = [f"let e{i} = {text}" for i, text in enumerate(VALUES)]
    (step,) = provenn.json("simulate", write("\n".join(["state x = 2", *lines])), "--steps", 0)[
        "trace"
    ]
    for i, (text, value) in enumerate(VALUES.items()):
        assert step[f"e{i}"] == pytest.approx(value, rel=1e-15), text
        assert isinstance(step[f"e{i}"], bool) == isinstance(value, bool), text


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("state speed = 0\nlet y = sped + 1", (2, 9), "did you mean `speed`?"),
        ("stat x = 0", (1, 1), "did you mean `state`?"),
        ("state x = 0\nproperty p: alwys x > 0", (2, 13), "did you mean `always`?"),
        ("state x = 0\nproperty p: x > 0", (2, 13), "begins with `always`"),
        ("state x = 0\nstate x = 1", (2, 7), "already declared, on line 1"),
        ("let step = 1", (1, 5), "reserved"),
        ("const c = (1 +\n2", (1, 11), "never closed"),
        ("const c = .5", (1, 11), "digits on both sides"),
        ("const c = 1/0", (1, 12), "divides by zero"),
        ("const c = [1] + [1, 2]", (1, 15), "a vector of 1 and a vector of 2"),
        ("const c = [1] < 2", (1, 15), "needs a number"),
        ("const c = 1 + true", (1, 13), "truth value"),
        ("const c = 1 + if true then 1 else 2", (1, 15), "brackets"),
        ("const c = 2^-1", (1, 12), "constant whole number"),
        ("const c = 10^400", (1, 13), "too large"),
        ("const c = " + "(" * 5000 + "1" + ")" * 5000, (1, 111), "too deeply"),
        ("state x = 0\nstate y = x", (2, 11), "only constants"),
        ("state x in 1 .. 0", (1, 14), "range is empty"),
        ("state x = 0\n  next x = 1", (2, 3), "indented deeper"),
        ("state x = 0\nnext x = 1\nnext x = 2", (3, 6), "already has a `next`"),
        ("state x = 0\nnext x = [1]", (2, 6), "its next value is a vector of 1"),
        ("state x = 0\nchoose w in {1}\nstart w > 0", (3, 7), "only states and constants"),
        ("state x = 0\nproperty p: always[2..1] x > 0", (2, 21), "after the last"),
        ('network n = "missing.onnx"', (1, 13), "missing.onnx"),
        ("version 3", (1, 9), "only versions 1 and 2"),
        ("let θ = 1\nlet y = θ + z9", (2, 13), "not declared"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_show_their_place(provenn, write, text, place, words):
    message, line, mark = provenn("simulate", write(text), status=2).stderr.splitlines()
    assert f"line {place[0]}, column {place[1]}:" in message
    assert words in message
    assert line[mark.index("^")] == text.splitlines()[place[0] - 1][place[1] - 1]


def test_files_as_editors_save_them(provenn, write):
    text = PARKING.read_text().replace("parking.onnx", str(EXAMPLES / "parking.onnx"))
    expected = provenn("simulate", PARKING).stdout
    broken = text.replace(" + 0.125", "\n\n# The push.\n\t+ 0.125").replace("(p)", "(\np)")
    for variant in ("\ufeff" + text.replace("\n", "\r\n"), text.replace(" ", "\t"), broken):
        assert provenn("simulate", write(variant)).stdout == expected


def test_replaced_constants(provenn, write):
    file = write("const gain = 1\nconst twice = 2*gain\nstate x = twice")
    assert provenn.json("simulate", file, "--const", "gain=[1, 2]/4")["trace"][0]["x"] == [0.5, 1]
    assert "did you mean `gain`?" in provenn.refuses("simulate", file, "--const", "gian=1")
    assert "no network `gain`" in provenn.refuses("simulate", file, "--network", "gain=a.onnx")


def test_load(provenn, write, tmp_path):
    table = np.array([[1, -2, 3], [4, 5, 6]])
    (tmp_path / "a.csv").write_text("\ufeffa;b;c\r\n1;-2;3\r\n\r\n4;5;6\r\n")
    np.save(tmp_path / "b.npy", table.astype("int16"))
    np.save(tmp_path / "c.npy", np.asfortranarray(table.astype(">f4")))
    (tmp_path / "column.csv").write_text("0.1\n0.2\n")
    lets = [f'let {f[0]} = load("{f}") @ [1, 10, 100]' for f in ("a.csv", "b.npy", "c.npy")]
    file = write("\n".join([*lets, 'let s = sum(load("column.csv"))']))
    step = provenn.json("simulate", file, "--steps", 0)["exact"]["trace"][0]
    assert step == {"step": 0, "a": [281, 654], "b": [281, 654], "c": [281, 654], "s": "3/10"}
    (tmp_path / "b.npy").write_bytes((tmp_path / "b.npy").read_bytes()[:-1])
    assert "b.npy: the .npy file cannot be read" in provenn("simulate", file, status=2).stderr


def recurrent_model(operator, shape, *, head=None, **attributes):
    """Two stacked layers with a learnt initial state, on [batch, time, 2]."""
    random = np.random.default_rng(0)
    gates = {"RNN": 1, "GRU": 3, "LSTM": 4}[operator]
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    batch = shape[0] if isinstance(shape[0], int) else 1
    tensors = {"axes": np.array([1])}
    nodes = [helper.make_node("Transpose", ["x"], ["y0"], perm=[1, 0, 2])]
    for i, features in enumerate((2, 3)):
        shapes = {
            "W": (3 * gates, features),
            "R": (3 * gates, 3),
            "B": (6 * gates,),
            "H": (batch, 3),
        }
        for letter, rest in shapes.items():
            tensors[f"{letter}{i}"] = random.normal(size=(directions, *rest)).astype("float32")
        inputs = [f"y{i}", f"W{i}", f"R{i}", f"B{i}", "", f"H{i}"]
        nodes.append(helper.make_node(operator, inputs, [f"s{i}"], hidden_size=3, **attributes))
        nodes.append(helper.make_node("Squeeze", [f"s{i}", "axes"], [f"y{i + 1}"]))
    nodes.append(head or helper.make_node("Identity", ["y2"], ["y"]))
    graph = helper.make_graph(
        nodes,
        "agent",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(tensor, name) for name, tensor in tensors.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


STREAM = 'network net = "net.onnx"\nchoose x in [-1, -1] .. [1, 1]\nlet y = net(x)\n'


@pytest.mark.parametrize("operator", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize("shape", [(1, 1, 2), (1, 4, 2), (4, 4, 2), ("batch", "time", 2)])
def test_a_network_remembers_as_onnxruntime_does(provenn, write, tmp_path, operator, shape):
    onnx.save(recurrent_model(operator, shape), tmp_path / "net.onnx")
    trace = provenn.json("simulate", write(STREAM), "--steps", 8)["trace"]
    batch = 4 if shape[0] == 4 else 1
    session = onnxruntime.InferenceSession(
        recurrent_model(operator, (batch, 9, 2)).SerializeToString()
    )
    inputs = np.array([[step["x"] for step in trace]] * batch, dtype="float32")
    (outputs,) = session.run(None, {"x": inputs})
    np.testing.assert_allclose([step["y"] for step in trace], outputs[:, 0], atol=1e-5)


def test_networks_that_cannot_remember(provenn, write, tmp_path):
    def refusal(model, text=STREAM):
        onnx.save(model, tmp_path / "net.onnx")
        return provenn("simulate", write(text), status=2).stderr

    assert "bidirectional" in refusal(recurrent_model("GRU", (1, 4, 2), direction="bidirectional"))
    mean = helper.make_node("ReduceMean", ["y2"], ["y"], axes=[0])
    for length in ("time", 1):
        assert "earlier time steps" in refusal(recurrent_model("RNN", (1, length, 2), head=mean))
    plain = recurrent_model("RNN", (1, 4, 2))
    assert "only once" in refusal(plain, STREAM + "let z = net(x)")
    assert "outside any `if`" in refusal(
        plain, STREAM.replace("net(x)", "if x[0] > 0 then net(x)[0] else 0")
    )
    assert "takes 2 numbers at each step" in refusal(plain, STREAM.replace("net(x)", "net(x, x)"))


def test_pytorch_exports_remember(provenn, write, shared):
    folder = shared / "data" / "recurrent" / "exports"
    files = [*folder.glob("[gl]*.legacy.onnx"), *folder.glob("rnn_*.legacy.onnx")]
    files = [file for file in files if "state" not in file.name]
    assert len(files) == 10
    for file in files:
        sample = json.loads((folder / file.name.replace("legacy.onnx", "sample.json")).read_text())
        inputs, outputs = (
            next(iter(sample[side].values()))["data"] for side in ("inputs", "outputs")
        )
        table = np.reshape(inputs, (-1, 3))[:5].tolist()
        text = f'network net = "{file}"\nlet y = net({table}[step])'
        trace = provenn.json("simulate", write(text), "--steps", 4)["trace"]
        assert trace[-1]["y"] == pytest.approx(outputs[-2:], abs=1e-5), file


def test_stored_runs_replay(provenn, write, tmp_path):
    file = write(
        "state x in {[0, 1], [1/3, 2]}\nstate on in {true, false}\n"
        "choose n in integers 0 .. 3\nchoose w in x[0] .. x[0] + n\nchoose v in {w, -w, 7}\n"
        "assume n != 1\nnext x = x/3 + v\nnext on = not on"
    )
    stored = tmp_path / "runs"
    for form in ("--json", "--csv"):
        stored.write_text(provenn("simulate", file, "--runs", 3, "--steps", 6, form).stdout)
        again = provenn("simulate", file, "--replay", stored, "--json")
        first = provenn("simulate", file, "--runs", 3, "--steps", 6, "--json")
        assert again.stderr == ""
        for one, two in zip(first.stdout.splitlines(), again.stdout.splitlines(), strict=True):
            for a, b in zip(json.loads(one)["trace"], json.loads(two)["trace"], strict=True):
                assert all(a[name] == pytest.approx(b[name], rel=1e-12) for name in a)

    header = "x[0],x[1],on,n,w,v\n"
    for row, words in (
        ("0,1,true,1,0,7", "`assume`"),
        ("0,1,true,2,3,7", "`w` is outside its range"),
        ("0,2,true,2,0,7", "`x` is outside its range"),
        ("0,1,,2,0,7", "`on` is missing"),
        ("0,1,true,2,much,7", "finite number"),
    ):
        stored.write_text(header + row)
        assert words in provenn.refuses("simulate", file, "--replay", stored)


def test_a_counterexample_replays_exactly(provenn, tmp_path):
    found = provenn.json("verify-system", PARKING, "--property", "no_overshoot")
    (tmp_path / "run.json").write_text(json.dumps(found, indent=2))
    again = provenn.json("simulate", PARKING, "--replay", tmp_path / "run.json")
    assert again["trace"] == found["trace"]
    assert Fraction(again["exact"]["trace"][-1]["p"]) < Fraction("-0.11")
