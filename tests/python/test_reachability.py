"""Reachability from the command line: proved starts, closed sets, only runs and tiles."""

import pytest
from browser import chromium

# The starts up to 2 / 1.1^10 = 0.7711 are safe, and the first to fail does so at step 8.
GROWTH = "state x in 0 .. 1; next x = 1.1*x; property p: always[0..10] x <= 2"
# No finite refinement decides it, so zonotopes go on until the time limit.
UNDECIDED = ("--method", "zonotope", "--timeout", 1)
DAMPED = "state x in -1 .. 1; choose w in -0.1 .. 0.1; next x = 0.5*x + w; "
CLOSURES = {
    "invariant": "an invariant",
    "recurrent-set": "a recurrent set",
    "recurrent-zonotope": "a recurrent zonotope",
}


@pytest.fixture
def command(tmp_path):
    """Takes a system with `;` between its lines."""

    def command(text, *options):
        file = tmp_path / "test.system"
        file.write_text(text.replace("; ", "\n"))
        return ("verify-system", file, *options)

    return command


@pytest.fixture
def verify(provenn, command):
    return lambda text, method: provenn.json(*command(text, "--method", method, "--timeout", 60))


def test_proved_starts_in_json(provenn, command):
    result = provenn.json(*command(GROWTH, *UNDECIDED))
    assert result["verdict"] in ("timed-out", "unknown")
    assert result["starts"]["names"] == ["x"]
    regions = sorted(result["starts"]["regions"], key=lambda region: region["lower"])
    assert [[0], *(r["upper"] for r in regions)] == [*(r["lower"] for r in regions), [1]]
    for region in regions:
        last_safe = 10 if region["holds"] else region["safe_steps"] - 1
        assert region["upper"][0] * 1.1**last_safe <= 2
    proved = sum(r["upper"][0] - r["lower"][0] for r in regions if r["holds"])
    assert proved >= 0.75
    assert result["proved"] == pytest.approx(proved)
    assert result["statistics"]["safe steps"] == 8


def test_proved_starts_in_text(provenn, command):
    _, headline, proved, still_open = provenn(*command(GROWTH, *UNDECIDED)).stdout.splitlines()
    assert headline.startswith("The property is proved for 7")
    assert headline.endswith("No run from the rest breaks it before step 8.")
    assert proved.split()[0] == "proved"
    assert 0.75 <= float(proved.split(" 0 <= x <= ")[1]) <= 2 / 1.1**10
    assert "safe before step 8" in still_open
    assert still_open.endswith(" <= x <= 1")


def test_proved_starts_in_the_report(provenn, command, tmp_path):
    page = tmp_path / "report.html"
    provenn(*command(GROWTH, *UNDECIDED, "--report", page))
    title = "The steps that are proved safe, against the start"
    assert title in page.read_text()
    with chromium() as browser:
        if browser is None:
            pytest.skip("Chromium is not installed")
        chart = browser.open(page).charts()[title]
    assert 0.74 <= chart.boxes("safe")[:, 1].max() <= 2 / 1.1**10 + chart.x.blur
    assert chart.boxes("reached")[:, 3].min() == pytest.approx(8, abs=0.1)


def test_a_decided_result_lists_no_starts(verify):
    assert "starts" not in verify(GROWTH.replace("<= 2", "<= 3"), "zonotope")
    assert "starts" not in verify(GROWTH, "auto")


@pytest.mark.parametrize("method", CLOSURES)
def test_a_closed_set_ends_a_bounded_question(verify, method):
    result = verify(DAMPED + "property p: always[0..1000000] x <= 1.5", method)
    assert (result["verdict"], result["rigorous"]) == ("holds", True)
    assert result["argument"].startswith(f"Proved by {CLOSURES[method]}")
    assert result["statistics"].get("zonotope steps", 0) < 10000


@pytest.mark.parametrize("method", ["recurrent-set", "recurrent-zonotope"])
@pytest.mark.parametrize("window", ["always[2..5000]", "at[5000]"])
def test_runs_may_break_the_condition_before_its_window(verify, method, window):
    assert verify(f"{DAMPED}property p: {window} x <= 0.5", method)["verdict"] == "holds"


@pytest.mark.parametrize("method", CLOSURES)
@pytest.mark.parametrize(
    "rest",
    [
        "property p: always[0..5000] x <= 0.99",
        "let r = sqrt(0.99 - x); property p: always[0..5000] x <= 1.5",
        "property p: always[0..5000] x <= 1.5 and step != 4000",
    ],
)
def test_a_closed_set_hides_no_failure(provenn, command, method, rest):
    with provenn.start(*command(DAMPED + rest, "--method", method, "--timeout", 0.3)) as run:
        answer, messages = run.communicate()
    assert answer.startswith(("violated", "unknown", "timed-out")) or "root" in messages


@pytest.mark.parametrize("method", CLOSURES)
@pytest.mark.parametrize("claim", ["eventually[0..50] x <= 0.5", "always[0..50] x <= step + 1"])
def test_no_set_is_closed_for_a_goal_or_an_endless_clock(provenn, command, method, claim):
    message = provenn.refuses(*command(f"{DAMPED}property p: {claim}", "--method", method))
    assert f"--method {method} is not for" in message


def test_the_only_run_is_replayed_where_chaos_defeats_doubles(verify):
    logistic = "state x = 0.3; next x = 3.9*x*(1 - x); property p: "
    result = verify(logistic + "always[0..300] 0.09 <= x <= 0.98", "zonotope")
    assert (result["verdict"], result["rigorous"]) == ("holds", True)
    assert "replaying the only run" in result["argument"]
    either = [verify(f"{logistic}at[300] x {side} 0.5", "zonotope") for side in ("<=", ">")]
    assert sorted(result["verdict"] for result in either) == ["holds", "violated"]


def test_a_recurrent_zonotope_holds_a_noisy_spiral(verify):
    result = verify(
        "state x in -0.5 .. 0.5; state y in -0.5 .. 0.5; choose w in -0.05 .. 0.05; "
        "next x = 0.8*x - 0.5*y + 0.05*sin(y); next y = 0.5*x + 0.75*y + w; "
        "property p: always -1 <= x <= 1",
        "recurrent-zonotope",
    )
    assert (result["verdict"], result["method"]) == ("holds", "recurrent-zonotope")
    assert "generators" in result["argument"]


# The controller chatters, so the paths double at every step, and a join of them all falls over.
def test_tiles_follow_an_argmax_policy(verify):
    result = verify(
        "state x in -0.2 .. 0.2; state v in -0.2 .. 0.2; let a = argmax([x + v, -x - v]); "
        "next x = x + 0.1*v; next v = v + 0.1*(sin(x) + [-1, 1][a]); "
        "property p: always[0..100] -0.35 <= x <= 0.35",
        "zonotope",
    )
    assert result["verdict"] == "holds"


def test_a_sigmoid_below_the_least_double_is_below_a_half(provenn, command):
    system = "state x in -3e-324 .. 1; property p: at[0] sigmoid(x) >= 0.5"
    result = provenn.json(*command(system, "--method", "zonotope", "--timeout", 0.3))
    assert result["verdict"] != "holds"


def test_a_quotient_by_a_number_whose_reciprocal_overflows_is_enclosed(provenn, command):
    system = """
state x in 1e-300 .. 2e-300; state count = 0; state y = 0
next x = x; next count = count + 1
next y = x / (if count < 1 then 1e-310 else 1)
property p: always[0..1] y <= 1e9
"""
    result = provenn.json(*command(system, "--method", "zonotope", "--timeout", 0.3))
    assert result["verdict"] != "holds"


@pytest.mark.parametrize("method", ["auto", "zonotope"])
def test_a_way_that_no_run_takes_does_not_stand_for_one_that_runs_do(provenn, tmp_path, method):
    """Both branches lead to s = 1, but the guard of the second contradicts itself."""
    file = tmp_path / "point.system"
    file.write_text(
        "state s = 0\nchoose a in -1 .. 1\nchoose b in -1 .. 1\nchoose c in -1 .. 1\n"
        "next s = if a + b + c < 0.5 or a > -0.5 or b > -0.5 then s + 1 else 1\n"
        "property p: at[1] abs(s + a - 1.123456) >= 0.0000001\n"
    )
    timeout = 60 if method == "auto" else 0.3
    result = provenn.json("verify-system", file, "--method", method, "--timeout", timeout)
    assert result["verdict"] in (["violated"] if method == "auto" else ["unknown", "timed-out"])
