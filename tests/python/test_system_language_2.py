"""What version 2 adds to `.system` files, and what is said of those that misuse it."""

import json
import math
from fractions import Fraction

import pytest
from command_line import BRAKING, EXAMPLES

NETWORKS = f'network plain = "{BRAKING}"\nnetwork recurrent = "{EXAMPLES / "parking.onnx"}"\n'


@pytest.fixture
def write(tmp_path):
    def write(text, version=2):
        (tmp_path / "test.system").write_text(f"version {version}\n{text}\n")
        return tmp_path / "test.system"

    return write


def first_step(provenn, file):
    (step,) = provenn.json("simulate", file, "--steps", 0, "--timeout", 5)["trace"]
    return step


def verdicts(provenn, file):
    run = provenn("verify-system", file, "--json", "--threads", 1, "--timeout", 20)
    return [json.loads(line)["verdict"] for line in run.stdout.splitlines()]


def refusal(provenn, file):
    """The message, and the line of the file from the place that it marks."""
    message, line, mark = provenn("simulate", file, status=2).stderr.splitlines()[:3]
    return message, line[mark.index("^") :]


DEFINITIONS = """
state x = 2
const three = 3
define next_x = x + 1
define four = three + 1
const eight = 2*four
define seven() = 7
define twice(a) = a + a
define difference(a, b) = a - b
define swapped(a, b) = difference(b, a)
define turned(v) = [-v[1], v[0]]
define is_between(a, low, high) = low <= a <= high
define either(test, a, b) = if test then a else b
define plus_x(a) = a + x
define shadowing(x, three) = plus_x(x) * three
define scaled(twice) = 10*twice
define inverse(a) = 1/a
define undefined = 1/(x - 2)
"""

USES = {
    "2*next_x": 6,
    "-next_x^2": -9,
    "eight + seven()": 15,
    "zeros(four)": [0, 0, 0, 0],
    "twice(twice(x))": 8,
    "twice([x, 1])": [4, 2],
    "twice([[x, 1], [3, 4]])[1]": [6, 8],
    "[difference(5, x), difference(x, 5), swapped(5, x)]": [3, -3, -3],
    "difference(1, 1 - x)": 2,
    "turned(turned([x, 5]))": [-2, -5],
    "turned([x, 5])[0]": -5,
    "is_between(x, 1, 2)": True,
    "either(x > 2, true, false)": False,
    "either(x == 2, [1, 2], [3, 4])": [1, 2],
    "shadowing(10, 5)": 60,
    "scaled(twice(x))": 40,
    "if x == 2 then 0 else undefined": 0,
    "x == 2 or undefined > 0": True,
    "x != 2 implies inverse(x - 2) > 0": True,
    "5 < x < inverse(0)": False,
}


def test_definitions(provenn, write):
    lets = "\n".join(f"let e{i} = {text}" for i, text in enumerate(USES))
    step = first_step(provenn, write(DEFINITIONS + lets))
    assert step == {"step": 0, "x": 2, **{f"e{i}": value for i, value in enumerate(USES.values())}}


@pytest.mark.parametrize(
    "text",
    [
        "let a = x == 2 or undefined > 0\nlet b = undefined",
        "let a = x == 2 or inverse(x - 2) > 0\nlet b = inverse(x - 2)",
        "let a = if x == 2 then undefined else 0",
        "let a = either(x == 2, 0, undefined)",  # Arguments are evaluated before the call.
    ],
)
def test_a_guard_shields_only_its_own_use(provenn, write, text):
    message, _ = refusal(provenn, write(DEFINITIONS + text))
    assert "divides by zero" in message


def test_a_definition_is_read_afresh_and_a_let_is_held(provenn, write):
    file = write(
        "period 0.5\nstate a = 1\nstate b = 1\ndefine fresh = -a\nlet held = -b\n"
        "der a = fresh\nder b = held"
    )
    for k, row in enumerate(provenn.json("simulate", file, "--steps", 3)["trace"]):
        expected = {"step": k, "time": k / 2, "a": math.exp(-k / 2), "b": 2**-k, "held": -(2**-k)}
        assert row == pytest.approx(expected, rel=1e-9)


def test_chains_of_definitions_take_no_exponential_time(provenn, write):
    """Written out, each chain has 2^40 terms."""
    lines = ["state x = 3", "define d0 = 1/x", "define f0(a) = 1/a"]
    for i in range(40):
        lines.append(f"define d{i + 1} = if d{i} > 0 then d{i} + d{i} else 0")
        lines.append(f"define f{i + 1}(a) = f{i}(a) + f{i}(a)")
    step = first_step(provenn, write("\n".join([*lines, "let d = d40", "let f = f40(x)"])))
    assert step["d"] == step["f"] == pytest.approx(2**40 / 3)


def test_a_chain_of_temporal_definitions_takes_no_exponential_time(provenn, write):
    lines = ["state x = 0", "next x = x + 1", "define d0 = x <= 30"]
    lines += [f"define d{i + 1} = d{i} and at[1] d{i}" for i in range(31)]
    file = write("\n".join([*lines, "property short: d30", "property long: d31"]))
    assert verdicts(provenn, file) == ["holds", "violated"]


def test_definitions_and_networks(provenn, write):
    text = NETWORKS + "choose x in 0 .. 1\n"
    direct = write(text + "let a = plain(x, 1)[0] - plain(1, x)[0]\nlet b = 2*recurrent(x)")
    expected = provenn.json("simulate", direct)["trace"]
    file = write(
        text + "define score(p, q) = plain(p, q)[0]\ndefine twice(v) = v + v\n"
        "let a = score(x, 1) - score(1, x)\nlet b = twice(recurrent(x))"
    )
    assert provenn.json("simulate", file)["trace"] == expected


POINTS = ("-1000.25", "-7", "-2.5", "-1", "-0.001", "0", "0.3", "1", "1.5", "2", "3.75", "1e6")
ANYWHERE = [(Fraction(a),) for a in POINTS]
PAIRS = [(Fraction(a), Fraction(b)) for a in POINTS for b in POINTS]

FUNCTIONS = {
    "tan": (math.tan, ANYWHERE),
    "atan": (math.atan, ANYWHERE),
    "log": (math.log, [(a,) for (a,) in ANYWHERE if a > 0]),
    "sign": (lambda a: (a > 0) - (a < 0), ANYWHERE),
    "floor": (math.floor, ANYWHERE),
    "atan2": (math.atan2, [pair for pair in PAIRS if any(pair)]),
    "mod": (lambda a, b: a % b, [(a, b) for a, b in PAIRS if b != 0]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("kind", ["const", "state"])
def test_functions_agree_with_python(provenn, write, name, kind):
    function, points = FUNCTIONS[name]
    columns = dict(zip("ab", zip(*points, strict=True), strict=False))
    lines = [f"{kind} {x} = [{', '.join(map(str, column))}]" for x, column in columns.items()]
    step = first_step(provenn, write("\n".join([*lines, f"let y = {name}({', '.join(columns)})"])))
    expected = [float(function(*point)) for point in points]
    assert step["y"] == pytest.approx(expected, rel=1e-14, abs=0)


def test_functions_in_expressions(provenn, write):
    values = {
        "pi": math.pi,
        "floor(x*pi)": 6,
        "floor(0.3/0.1)": 3,
        "mod(7*x, 2*pi)": 14 % math.tau,
        "mod([5, -5], x + 1)": [2, 1],
        "atan2(1, [x, -x])": [math.atan2(1, 2), math.atan2(1, -2)],
        "[5, 6, 7][floor(x/3) + mod(x + 5, 3)]": 6,
        "if x > 2 then log(x - 2) + mod(1, x - 2) + atan2(x - 2, 0) else 0": 0,
    }
    lets = [f"let e{i} = {text}" for i, text in enumerate(values)]
    step = first_step(provenn, write("\n".join(["state x = 2", *lets])))
    for i, (text, value) in enumerate(values.items()):
        assert step[f"e{i}"] == pytest.approx(value, rel=1e-14), text


@pytest.mark.parametrize(
    ("x", "y", "term", "least", "greatest"),
    [
        ("-pi .. pi", "{0}", "x", -math.pi, math.pi),
        ("-pi .. pi", "{0}", "sin(x) + cos(x)", -math.sqrt(2), math.sqrt(2)),
        ("integers -pi .. 2*pi", "{0}", "x", -3, 6),
        ("-1.5 .. 1.2", "{0}", "tan(x)", math.tan(-1.5), math.tan(1.2)),
        ("2 .. 4", "{0}", "tan(x)", math.tan(2), math.tan(4)),
        ("-3 .. 50", "{0}", "atan(x)", math.atan(-3), math.atan(50)),
        ("-2 .. 2", "{0}", "atan(x) - x/2", 0.5 - math.pi / 4, math.pi / 4 - 0.5),
        ("0.01 .. 20", "{0}", "log(x)", math.log(0.01), math.log(20)),
        ("0.5 .. 3", "{0}", "log(x) - x", math.log(3) - 3, -1),
        ("1 .. 2", "-1 .. 3", "atan2(y, x)", -math.pi / 4, math.atan(3)),
        ("-1 .. 1", "0.5 .. 1", "atan2(y, x)", math.atan2(0.5, 1), math.atan2(0.5, -1)),
        ("-1 .. 1", "-1 .. -0.5", "atan2(y, x)", math.atan2(-0.5, -1), math.atan2(-0.5, 1)),
        ("-2 .. -1", "-1 .. 1", "abs(atan2(y, x))", 3 * math.pi / 4, math.pi),
        ("-2 .. -1", "-1 .. 0", "atan2(y, x)", -math.pi, math.pi),
        ("-1 .. 0", "{0}", "sign(x)", -1, 0),
        ("-2 .. 2", "{0}", "floor(exp(x))", 0, 7),
        ("5 .. 8", "{0}", "mod(x, 2*pi)", 0, math.tau),
        ("7 .. 8", "2.75 .. 3", "mod(x, y)", 1, 2.5),
    ],
)
def test_verdicts_on_each_side_of_a_bound(provenn, write, x, y, term, least, greatest):
    margin = 1e-5
    file = write(
        f"state x in {x}\nstate y in {y}\ndefine term = {term}\n"
        f"property within: at[0] {least - margin} <= term <= {greatest + margin}\n"
        f"property above: at[0] term >= {least + margin}\n"
        f"property below: at[0] term <= {greatest - margin}"
    )
    assert verdicts(provenn, file) == ["holds", "violated", "violated"]


def test_a_range_has_irrational_ends_exactly(provenn, write):
    """Both bounds lie between pi and the float64 numbers next to it."""
    file = write(
        "state x in -pi .. pi\n"
        "property wide: at[0] abs(x) <= 3.1415926535897933\n"
        "property narrow: at[0] abs(x) <= 3.1415926535897932"
    )
    run = provenn("verify-system", file, "--json", "--threads", 1, "--timeout", 0.2)
    wide, narrow = (json.loads(line)["verdict"] for line in run.stdout.splitlines())
    assert wide != "violated"
    assert narrow != "holds"


WRAPPING = "state x in 0 .. 1\nchoose w in 0 .. 1\nnext x = mod(x + w, 2.5)"


@pytest.mark.parametrize(
    ("text", "true", "false"),
    [
        ("state x in -2.5 .. 3", "at[0] floor(x) <= 3", "at[0] floor(x) < 3"),
        ("state x in -2.5 .. 3", "at[0] floor(x) >= -3", "at[0] floor(x) > -3"),
        ("state x in -2.5 .. 3", "at[0] x - floor(x) < 1", "at[0] x - floor(x) < 0.999999"),
        ("state x in -7 .. 7", "at[0] mod(x, 1.5) >= 0", "at[0] mod(x, 1.5) > 0"),
        ("state x in -7 .. 7", "at[0] -2 < mod(x, -2) <= 0", "at[0] mod(x, -2) < 0"),
        ("state x in -1 .. 2", "at[0] sign(x) != 0 or x == 0", "at[0] sign(x) != 0"),
        ("state x = 1\nnext x = mod(3*x, 7)", "always x != 0", "always x != 5"),
        (WRAPPING, "always[0..4] x < 2.5", "always[0..4] x < 2.4999"),
        (WRAPPING, "always 0 <= x < 2.5", "always x < 2.4999"),
    ],
)
def test_piecewise_linear_functions_have_proofs(provenn, write, tmp_path, text, true, false):
    proof = tmp_path / "test.proof"
    for formula, verdict in ((true, "holds"), (false, "violated")):
        file = write(f"{text}\nproperty p: {formula}")
        result = provenn.json("verify-system", file, "--proof", proof, "--timeout", 20)
        assert result["verdict"] == verdict
        if verdict == "violated":
            proof.write_text(json.dumps(result))
        provenn.check(proof, file, "--expect", verdict)


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("log(x)", "logarithm of a number that is not positive"),
        ("mod(1, x)", "divides by zero"),
        ("atan2(x, x)", "angle of the origin"),
    ],
)
def test_one_bad_point_is_a_modelling_error(provenn, write, term, words):
    text = f"property p: at[0] {term} <= 9"
    message = provenn("verify-system", write(f"state x in 0 .. 1\n{text}"), status=2).stderr
    assert words in message
    assert "modelling error" in message
    assert verdicts(provenn, write(f"state x in 0.5 .. 1\n{text}")) == ["holds"]


NEW_WORDS = ("period", "der", "define", "during", "pi", "time", *FUNCTIONS)


def test_the_new_words_are_names_in_version_1(provenn, write):
    text = "".join(
        f"state {word} = {i}\nnext {word} = {word} + 1\n" for i, word in enumerate(NEW_WORDS)
    )
    text += "property p: always during >= 3\nproperty q: at[1] time + pi == 11"
    file = write(text, version=1)
    for content in (file.read_text(), text):
        file.write_text(content)
        assert first_step(provenn, file) == {"step": 0, **{w: i for i, w in enumerate(NEW_WORDS)}}
        assert verdicts(provenn, file) == ["holds", "holds"]


@pytest.mark.parametrize("word", NEW_WORDS)
def test_the_new_words_are_reserved_in_version_2(provenn, write, word):
    for text in (f"let {word} = 1", f"define f({word}) = 1"):
        message, _ = refusal(provenn, write(f"period 1\n{text}"))
        assert f"`{word}` is a reserved word" in message


def test_time_is_a_value_only_with_a_period(provenn, write):
    assert first_step(provenn, write("let time = 7")) == {"step": 0, "time": 7}
    trace = provenn.json("simulate", write("period 0.25\nlet t = time"), "--steps", 3)["trace"]
    assert [row["t"] for row in trace] == [0, 0.25, 0.5, 0.75]


@pytest.mark.parametrize(
    "text",
    [
        "period 1",
        "der x = 1",
        "define d = 1",
        "let y = pi",
        "let y = log(x)",
        "property p: always during[0..1] x > 0",
        "property p: always at[1] x > 0",
        "property p: (at[1] x > 0) and at[2] x > 0",
        "property p: always (x > 0 until[1] x > 1)",
        "property p: eventually x > 0",
    ],
)
def test_version_1_points_to_version_2(provenn, write, text):
    message, _ = refusal(provenn, write(f"state x = 2\n{text}", version=1))
    assert "`version 2`" in message


MOVING = "period 0.5\nder x = 1\nproperty p: "


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("define f = f + 1", "f + 1", "cannot use itself"),
        ("define f(a) = f(a - 1)", "f(a - 1)", "cannot use itself"),
        ("define f(a) = g(a)\ndefine g(a) = f(a)", "g(a)", "not declared above"),
        ("define f(a) = a + y\nlet y = 1", "y", "not declared above"),
        ("define f(a) = a\nlet y = a", "a", "not declared above"),
        ("define f(a, a) = a", "a) =", "already a parameter"),
        ("define x = 1", "x", "already declared"),
        ("define f(a) =", "", "expected a value"),
        ("define f(a) = a + * 2\nlet y = f(1)", "* 2", "expected a value"),
        ("define f(a) = a\nlet y = f(1, 2)", "f(1", "takes 1 argument, but has 2"),
        ("define f(a, b) = a\nlet y = f(1)", "f(1", "takes 2 arguments, but has 1"),
        ("define f(a) = a\nlet y = f + 1", "+ 1", "expected `(`"),
        ("define f = 1\nlet y = f(1)", "f(1", "takes no arguments"),
        ("define d = x\nconst c = d", "x", "only constants"),
        ("define d = 1\nnext d = 2", "d = 2", "not a state"),
        (NETWORKS + "define d = recurrent(x)", "recurrent", "a `define` cannot call it"),
        (NETWORKS + "define f(a) = recurrent(a)\nlet y = f(x)", "recurrent", "cannot call it"),
        ("let y = atan2(1)", "atan2", "takes two arguments"),
        ("let y = mod([1, 2], [1, 2, 3])", "mod", "the same shape"),
        ("let y = floor(true)", "floor", "needs numbers"),
        ("const c = log(-1)", "log", "not positive"),
        ("state y in pi .. 3", "..", "range is empty"),
        ("period", "", "expected a value"),
        ("period 0", "0", "must be positive"),
        ("period 3 - pi", "3", "must be positive"),
        ("period x", "x", "only constants"),
        ("period [1, 2]", "[", "needs a number"),
        ("period 1/0", "/", "divides by zero"),
        ("period 1\nperiod 2", "period 2", "already has a `period`"),
        ("let t = time", "time", "`period`"),
        ("period 1\nconst c = time", "time", "changes during a run"),
        ("der x = 1", "der", "needs a `period`"),
        ("period 1\nder", "", "expected a state's name"),
        ("period 1\nder y = 1", "y", "not declared above"),
        ("period 1\nlet y = 1\nder y = 2", "y = 2", "not a state"),
        ("period 1\nder x = 1\nder x = 2", "x = 2", "already has a `next` or a `der`"),
        ("period 1\nder x = 1\nnext x = 2", "x = 2", "already has a `next` or a `der`"),
        ("period 1\nnext x = 1\nder x = 2", "x = 2", "already has a `next`"),
        ("period 1\nder x = [1, 2]", "x", "its derivative is a vector of 2"),
        ("period 1\nder x = true", "x", "its derivative is a truth value"),
        ("period 1\nstate on = true\nder on = 1", "on", "cannot have a `der`"),
        (NETWORKS + "period 1\nder x = plain(x, x)[0]", "plain", "call it in a `let`"),
        (NETWORKS + "period 1\ndefine d = plain(x, x)[0]\nder x = d", "plain", "in a `let`"),
        (NETWORKS + MOVING + "always during plain(x, x)[0] > 0", "plain", "in a `let`"),
        (
            NETWORKS + "define f(a) = plain(a, a)[0]\n" + MOVING + "always during f(x) > 0",
            "plain",
            "in a `let`",
        ),
        ("property p: always during[0..1] x > 0", "always", "needs a `period`"),
        (MOVING + "always during[1..0.9] x > 0", "always", "ends before it begins"),
        (MOVING + "always during[-1..1] x > 0", "always", "a time must lie from 0"),
        (MOVING + "always during[0..1e9] x > 0", "always", "step 1000000"),
        (MOVING + "always during[0..x] x > 0", "x]", "only constants"),
        (MOVING + "always during[0..[1, 2]] x > 0", "[1, 2]", "a time needs a number"),
        (MOVING + "always during[1] x > 0", "]", "expected `..`"),
        (MOVING + "always during[0..1] x", "x", "needs a truth value"),
        (MOVING + "at during[1] x > 0", "during", "expected `[`"),
        (MOVING + "during[0..1] x > 0", "during", "`always`"),
        (MOVING + "at[1] always during x > 0", "always", "only the outermost"),
    ],
    ids=lambda value: value.removeprefix(NETWORKS).removeprefix(MOVING)[:30],
)
def test_misuse_is_explained_in_place(provenn, write, text, place, words):
    message, rest = refusal(provenn, write(f"state x = 2\n{text}"))
    assert words in message
    assert rest.startswith(place)


def test_arguments_that_are_read_again_count_towards_the_nesting(provenn, tmp_path):
    lines = ["version 2", "state x = 1", "define f0(a) = always[0..1] a"]
    lines += [f"define f{k}(a) = f{k - 1}({'(' * 45}a{')' * 45})" for k in range(1, 45)]
    file = tmp_path / "deep.system"
    file.write_text("\n".join([*lines, "property p: f44(x > 0)"]))
    assert "nested too deeply" in provenn("verify-system", file, status=2).stderr


def test_a_long_vector_of_faults_may_stand_in_brackets(provenn, tmp_path):
    file = tmp_path / "long.system"
    file.write_text(
        "version 2\nstate v = zeros(1500) + 1\nproperty p: always[0..0] (sum(1/v) > 0)\n"
    )
    assert provenn.json("verify-system", file)["verdict"] == "holds"
