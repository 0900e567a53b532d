"""`verify-system` on cases whose answers can be worked out by hand, and on the shared tables."""

import csv
import ctypes

import pytest
from command_line import EXAMPLES

PARKING = EXAMPLES / "parking.system"


@pytest.fixture
def verify(provenn, tmp_path):
    """Takes a system with `;` between its lines."""

    def verify(text, *options, status=0):
        file = tmp_path / "test.system"
        file.write_text(text.replace("; ", "\n"))
        arguments = ("verify-system", file, "--timeout", 60, *options)
        return provenn(*arguments, status=status).stderr if status else provenn.json(*arguments)

    return verify


@pytest.mark.parametrize("window", ["at[0]", "always"])
def test_a_possible_fault_on_the_way_loses_no_branch(verify, window):
    system = (
        "state x in 0 .. 1; choose w in x .. x + 1; assume w >= 0.01; "
        "let q = 1 / (x*x*x - x*x + 0.16); assume w <= 0.5; let m = if w*w > 1.1 then 0 else 1; "
    )
    assert verify(f"{system}property p: {window} m == 0 or x != 0.123456")["verdict"] == "violated"


def test_the_example(provenn):
    assert provenn("verify-system", PARKING).stdout.splitlines() == [
        "stays_on_track: holds",
        "parks: holds",
        "brakes_in_time: holds",
        "no_overshoot: violated",
    ]
    provenn("verify-system", PARKING, "--expect", "holds", status=1)
    lines = provenn("verify-system", PARKING, "--property", "no_overshoot").stdout.splitlines()
    assert lines[0] == "violated"
    assert lines[1].split() == ["step", "p", "v", "w", "u"]
    assert "did you mean `parks`?" in provenn.refuses(
        "verify-system", PARKING, "--property", "park"
    )


@pytest.mark.parametrize(
    ("method", "verdict", "words"),
    [
        ("induction", "unknown", ""),
        ("k-induction", "holds", "4-induction"),
        ("recurrent-set", "holds", "agent.memory[0]"),
    ],
)
def test_a_proof_names_its_argument(provenn, method, verdict, words):
    result = provenn.json(
        "verify-system", PARKING, "--property", "stays_on_track", "--method", method
    )
    assert (result["verdict"], result["method"], result["rigorous"]) == (verdict, method, True)
    assert words in result.get("argument", "")


WALK = "state x = 0; choose w in {-1, 1}; next x = x + w; "
ROTATION = (
    "state x in -1 .. 1; state y in -1 .. 1; next x = 0.6*x - 0.7*y; next y = 0.7*x + 0.6*y; "
)
THERMOSTAT = (
    "state t in 19 .. 21; state on = false; choose loss in 0.1 .. 0.3; "
    "next on = t < 19 or on and t < 21; next t = t - loss + (if on then 0.6 else 0); "
)
HOLDS = [
    "state x = 0; next x = x + 1; property p: always x >= 0",
    "state x = 0; state y = 0; choose w in 0 .. 1; next x = x + w; next y = y + 2*w; "
    "property p: always x <= y",
    "state x in 0 .. 1; next x = x/2; property p: always x >= 0",
    "state x = 0; choose w in -1 .. 1; next x = clip(x + w, -0.1, 0.1); "
    "property p: always abs(x) <= 0.1",
    "state n = 0; next n = if n == 3000 then 0 else n + 1; "
    "property p: always n != 0.5 and n <= 3000",
    "state x = 5; next x = if step < 9 then x + 1 else x/2; property p: always x <= 14",
    "state m in 0.5 .. 0.9; state x = 1; choose w in -0.1 .. 0.1; next x = m*x + w; "
    "property p: always abs(x) <= 1.2",
    "state x in 0.2 .. 0.9; next x = 2.8*x*(1 - x); property p: always 0.1 < x < 0.95",
    "state x in -1 .. 1; next x = x - 0.5*sin(x); property p: at[30] abs(x) < 0.001",
    "state x in -1 .. 1; let y = if x > 0.1 then 1/x else 0; property p: at[0] y <= 10.001",
    "state x in -1 .. 1; assume x >= 0; let y = sqrt(x); property p: at[0] y <= 1.001",
    "state x in 0 .. 1; choose seen in x - 0.1 .. x + 0.1; next x = x - seen/2; "
    "property p: at[500] abs(x) <= 0.101",
    "state x = 0; choose w in {-0.1, 0.07}; next x = 0.9*x + w; "
    "property p: always[0..200] abs(x) <= 1",
    "state n in integers 0 .. 1000000; property p: at[1] n <= 1000000",
    "state x = 0; next x = x + 0.1; property p: at[10] x == 1",
    "state x = 0; next x = [0][x + 1]; property p: at[0] x == 0",
    "state x = 0; next x = x + 1; property p: at[2] 1/(x - 1) > 0",
    "state x in -1 .. 1; next x = sin(x) - sqrt(abs(x - 0.5))/(1 + abs(x)); "
    "property p: always x <= 1",
    WALK + "property p: at[60] x != 1",
    ROTATION + "property p: always abs(x) <= 1.31",
    THERMOSTAT + "property p: always 18 <= t <= 22.1",
]
VIOLATED = [
    "state x = 0; next x = x + 1/256; property p: always x <= 1",
    "state x in 0 .. 1; property p: at[0] 3*x != 1",
    "state x in 0 .. 0.1; property p: always x < 0.1",
    "state x = 0; choose w in 0 .. 1; assume 7*w == 2; next x = x + w; property p: always x < 2",
    "state x in 0 .. 1; next x = 3.9*x*(1 - x); property p: always[150..200] x > 0.2",
    "state x in 1 .. 2; next x = x + sin(5*x); property p: at[300] x < 0",
    "state x = 0; choose n in integers x .. 2*x + 1; next x = n; property p: at[4] x != 15",
    WALK + "property p: eventually[1..41] x == 0",
    WALK + "property p: x < 25 until[40] x < 0 or step == 40",
    ROTATION + "property p: always abs(x) < 1.3",
    THERMOSTAT + "property p: always t <= 21.99",
]


@pytest.mark.parametrize("text", HOLDS + VIOLATED)
def test_verdicts(verify, text):
    assert verify(text)["verdict"] == ("holds" if text in HOLDS else "violated")


@pytest.mark.parametrize(
    "method", ["induction", "k-induction", "invariant", "recurrent-set", "unroll"]
)
def test_what_the_papers_algorithms_get_wrong(verify, method):
    """One never looks at the start, and the other never checks that the memory stays in its set."""
    outside = "state x = 2; property p: always abs(x) <= 1"
    drift = (
        "state x = 0; state h = 0; next h = h + 1; next x = (h + 1)/256; property p: always x <= 1"
    )
    for text in (outside, drift):
        assert verify(text, "--method", method)["verdict"] in {"violated", "unknown"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("state n = 0; let y = [1, 2][n]; next n = n + 1; property p: always y > 0", "at step 2"),
        ("state x in 0 .. 1; let y = 1/(3*x - 1); property p: at[0] true", "divides by zero"),
        ("state x in 0 .. 1; next x = sqrt(x - 0.0000001); property p: at[1] true", "root"),
        ("state x = 1; choose w in 0 .. x; next x = x - 1; property p: always true", "is empty"),
        (
            "state x in 0.1 .. 1; choose n in integers x .. x + 0.8; property p: at[0] true",
            "is empty",
        ),
    ],
)
def test_a_modelling_error_comes_with_its_run(verify, text, words):
    for method in ("auto", "unroll"):
        message = verify(text, "--method", method, status=2)
        assert words in message
        assert "\n    step " in message


def test_warnings_of_runs_that_are_cut_short(verify):
    countdown = "state x = 3; choose w in 1 .. 2; assume w <= x; next x = x - 1; property p: "
    result = verify(countdown + "always x > 0")
    (warning,) = result["warnings"]
    assert result["verdict"] == "holds"
    assert "dead end" in warning
    assert warning.splitlines()[-1].split() == ["3", "0"]
    assert "as far as step 5" in verify(countdown + "at[5] false")["warnings"][1]
    assert verify(countdown + "at[2] x == 1")["warnings"] == []
    empty = verify("state x in 0 .. 1; start x > 2; property p: always false")
    assert empty["verdict"] == "holds"
    assert "start set is empty" in empty["warnings"][0]


def test_milp_says_what_it_trusts(provenn, verify):
    result = provenn.json("verify-system", PARKING, "--property", "parks", "--method", "milp")
    assert (result["verdict"], result["rigorous"], len(result["warnings"])) == ("holds", False, 1)
    windy = ("--property", "parks", "--method", "milp", "--const", "gust=0.06")
    assert provenn.json("verify-system", PARKING, *windy)["verdict"] == "violated"
    smooth = verify("state x in 0 .. 1; property p: at[0] sin(x) < 2", "--method", "milp")
    assert "not piecewise linear" in smooth["reason"]
    assert "unbounded" in verify(WALK + "property p: always x < 9", "--method", "milp", status=2)


@pytest.mark.parametrize("suffix", ["lp", "mps"])
@pytest.mark.parametrize(("gust", "infeasible"), [(0.05, 1), (0.06, 0)])
def test_a_saved_program_has_the_same_answer(provenn, tmp_path, suffix, gust, infeasible):
    file = tmp_path / f"parks.{suffix}"
    provenn(
        "verify-system",
        PARKING,
        "--property",
        "parks",
        "--const",
        f"gust={gust}",
        "--write-milp",
        file,
    )
    cbc = ctypes.CDLL("libCbcSolver.so.3")
    cbc.Cbc_newModel.restype = ctypes.c_void_p
    model = ctypes.c_void_p(cbc.Cbc_newModel())
    assert getattr(cbc, f"Cbc_read{suffix.title()}")(model, bytes(file)) == 0
    cbc.Cbc_solve(model)
    assert cbc.Cbc_isProvenInfeasible(model) == infeasible
    assert cbc.Cbc_isProvenOptimal(model) == 1 - infeasible


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_a_limit_gives_an_answer(provenn, method):
    options = ("--const", "horizon=1000000", "--timeout", 0.2, "--method", method)
    result = provenn.json("verify-system", PARKING, "--property", "parks", *options)
    assert (result["property"], result["verdict"]) == ("parks", "timed-out")


@pytest.mark.parametrize("table", ["agents", "plants"])
def test_the_shared_tables(provenn, shared, table):
    folder = shared / "data" / "systems"
    with (folder / f"{table}.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["expected"] != "unknown"]
    for row in rows:
        options = [f"--const={pair}" for pair in row["constants"].split(";") if pair]
        options += [
            f"--network={pair.replace('=', f'={folder}/')}"
            for pair in row["networks"].split(";")
            if pair
        ]
        question = (folder / row["system"], "--property", row["property"], "--timeout", 120)
        assert provenn.json("verify-system", *question, *options)["verdict"] == row["expected"], row
