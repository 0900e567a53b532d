"""Plants in continuous time, against closed forms and SciPy.

PROVENN_SEED and PROVENN_ROUNDS choose the random plants.
"""

import csv
import json
import math
import os
from random import Random

import numpy as np
import pytest
from random_plant import RandomPlant, RandomProperty

FIRST = int(os.environ.get("PROVENN_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("PROVENN_ROUNDS", "54")))
KINDS = ("smooth", "kinks", "jumps")

DECAY = "period 1; state x = 1; der x = -x; "
LOGISTIC = "period 0.3; state x in 0.1 .. 0.2; der x = x*(1 - x); "
# x is sin(2 pi t), which is 0 at every sample.
OSCILLATOR = "period 1; state x = 0; state v = 1; der x = 2*pi*v; der v = -2*pi*x; "
COUNTER = "state x = 1; state n = 0; der x = -x; next n = n + 1; "
BLOW_UP = "period 0.4; state x = 1; state y = 1; der x = x^2; der y = -y; "
CLOCK = "period 1; state x = 0; state y = 0; der x = 1; "
FRICTION = "period 1; state x = 1; state v = 0; der x = v; der v = -x - 0.3*sign(v); "
RELAY = "period 1; state x = 1; state v = 0; der x = v; der v = -sign(x + v); "
TANK = "period 1; state x = 1; der x = -sqrt(max(x, 0)); "
GUARDED_TANK = "period 1; state x in 1 .. 2; der x = if x > 0 then -sqrt(x) else 0; "
SERVO = (
    "period 0.25; state x in 0.9 .. 1; state v = 0; choose w in -0.1 .. 0.1; let u = -x - v; "
    "der x = v; der v = u + w - 0.3*sin(x); "
)


@pytest.fixture
def write(tmp_path):
    """Takes a system with `;` between its lines, and perhaps a property."""

    def write(plant, claim=None):
        file = tmp_path / "test.system"
        text = f"version 2; {plant}" + (f"property p: {claim}" if claim else "")
        file.write_text(text.replace("; ", "\n"))
        return file

    return write


@pytest.fixture
def verify(provenn, write):
    """It sets no time limit, since an answer must come without one."""

    def verify(plant, claim, *options):
        return provenn.json("verify-system", write(plant, claim), "--threads", 1, *options)

    return verify


def check_violation(plant, claim, level, trace):
    run = plant.replay(trace)
    for row in trace:
        expected = run.row(row["step"], row["time"])
        for name in "xymuh":
            assert row[name] == pytest.approx(expected[name], abs=1e-7), (name, row)
    for step, row in enumerate(trace[: len(run.steps)]):
        assert (row["step"], row["time"]) == (step, pytest.approx(step * plant.period))
    last = trace[-1]
    assert len(trace) <= len(run.steps) + 1
    assert -1e-9 <= last["time"] / plant.period - last["step"] <= 1 + 1e-9
    assert claim.robustness(run) < level + 1e-7

    (name, first, final), *inner = claim.operators
    if name == "always during" and not inner:
        assert first - 1e-9 <= last["time"] / plant.period <= final + 1e-9
        assert run.row(last["step"], last["time"])["output"] < level + 1e-7


def draw(seed, is_single_run):
    """A plant, a property, and the least robustness of some runs."""
    random = Random(seed)
    plant = RandomPlant(random, KINDS[seed % 3], is_single_run)
    claim = RandomProperty(random, RandomProperty.FORMS[seed // 3 % len(RandomProperty.FORMS)])
    runs = [plant.sample() for _ in range(1 if is_single_run else 4)]
    return plant, claim, min(map(claim.robustness, runs))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_run_is_decided_on_each_side_of_its_robustness(provenn, tmp_path, seed):
    plant, claim, robustness = draw(seed, is_single_run=True)
    gap = 1e-6 if KINDS[seed % 3] == "smooth" else 1e-4
    file = plant.save(
        tmp_path, below=claim.text(robustness - gap), above=claim.text(robustness + gap)
    )
    run = provenn("verify-system", file, "--json", "--threads", 1, "--timeout", 60)
    below, above = map(json.loads, run.stdout.splitlines())
    assert (below["verdict"], above["verdict"]) == ("holds", "violated")
    check_violation(plant, claim, robustness + gap, above["trace"])


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_no_sampled_run_of_a_random_plant_contradicts_a_verdict(provenn, tmp_path, seed):
    plant, claim, robustness = draw(seed, is_single_run=False)
    levels = {"below": robustness - 0.05, "above": robustness + 1e-4}
    file = plant.save(tmp_path, **{name: claim.text(level) for name, level in levels.items()})
    run = provenn("verify-system", file, "--json", "--threads", 1, "--timeout", 2)
    below, above = map(json.loads, run.stdout.splitlines())
    assert above["verdict"] != "holds"
    for result in (below, above):
        if result["verdict"] == "violated":
            check_violation(plant, claim, levels[result["property"]], result["trace"])

    # In `auto`, the attack would hide a flowpipe that loses this run.
    options = ("--property", "above", "--method", "zonotope", "--threads", 1, "--timeout", 0.1)
    assert provenn.json("verify-system", file, *options)["verdict"] != "holds"


def logistic(start, time):
    return 1 / (1 + (1 / start - 1) * math.exp(-time))


@pytest.mark.parametrize(
    ("plant", "claim", "limit", "gap"),
    [
        (DECAY, "always during[0..2] x >= {}", math.exp(-2), 1e-9),
        (DECAY, "always during[0.3..2.7] -x >= {}", -math.exp(-0.3), 1e-9),
        (DECAY, "eventually during[0.3..2.7] -x >= {}", -math.exp(-2.7), 1e-9),
        (DECAY, "always during[sqrt(2)..sqrt(2)] x >= {}", math.exp(-math.sqrt(2)), 1e-9),
        (DECAY, "at[3] x >= {}", math.exp(-3), 1e-9),
        (DECAY, "always[1..2] (eventually during[0.5..1.5] x >= {})", math.exp(-2.5), 1e-9),
        (OSCILLATOR, "always during[0..3] x >= {}", -1, 1e-9),
        (OSCILLATOR, "eventually during[5.3..5.9] x >= {}", math.sin(0.6 * math.pi), 1e-9),
        (OSCILLATOR, "always[0..20] x >= {}", 0, 1e-9),
        (LOGISTIC, "always during[4..5] x >= {}", logistic(0.1, 4), 1e-4),
        (LOGISTIC, "always during[0..5] -x >= {}", -logistic(0.2, 5), 1e-4),
        (BLOW_UP, "always during[0..0.9] -x >= {}", -10, 1e-6),
        (CLOCK + "der y = cos(time); ", "always during[0..4] y >= {}", math.sin(4), 1e-9),
        (CLOCK + "let t = time; der y = cos(t); ", "at[2] y >= {}", 1 + math.cos(1), 1e-9),
        (CLOCK + "der y = argmax([x, 0.3, 2*x - 1]); ", "at[2] y >= {}", 2.3, 1e-4),
        (FRICTION, "always during[0..10] x >= {}", -0.4, 1e-2),
        (TANK, "always during[0..1.5] x >= {}", 1 / 16, 1e-9),
    ],
)
def test_closed_forms(verify, plant, claim, limit, gap):
    assert verify(plant, claim.format(f"{limit - gap:.15f}"))["verdict"] == "holds"
    assert verify(plant, claim.format(f"{limit + gap:.15f}"))["verdict"] == "violated"


@pytest.mark.parametrize("limit", [0.5, 0.999999999])
def test_safe_at_every_sample_and_unsafe_between_them(verify, limit):
    assert verify(OSCILLATOR, f"always[0..3] x < {limit}")["verdict"] == "holds"
    result = verify(OSCILLATOR, f"always during[0..3] x < {limit}")
    *_, before, last = result["trace"]
    assert result["verdict"] == "violated"
    assert last["step"] == before["step"]
    assert last["x"] == pytest.approx(math.sin(2 * math.pi * last["time"]), abs=1e-10)
    assert last["x"] >= limit


@pytest.mark.parametrize(
    ("rate", "claim"),
    [
        ("0", "always during[0..1] abs(x - 0.31234) > 1e-9"),
        ("1e5*exp(-(1e5*(x - 0.31234))^2)", "at[1] y < 1"),
        ("max(0, 1e5 - 1e10*abs(x - 0.31234))", "at[1] y < 0.5"),
        ("if 0.31234 < x < 0.31235 then 1e5 else 0", "at[1] y < 0.5"),
    ],
)
def test_a_thin_excursion_is_found(verify, rate, claim):
    assert verify(f"{CLOCK}der y = {rate}; ", claim)["verdict"] == "violated"


@pytest.mark.parametrize("period", ["1", "0.1", "1/3", "pi/10"])
@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("always during[0..3*E] n < 3", "violated"),
        ("always during[0..3*E - 1e-20] n < 3", "holds"),
        ("eventually during[0..3*E] n == 3", "holds"),
        ("eventually during[0..3*E - 1e-20] n == 3", "violated"),
        ("always during[3*E..4*E] n >= 3", "holds"),
        ("always during[3*E - 1e-20..4*E] n >= 3", "violated"),
        ("always during[3*E..3*E] n == 3", "holds"),
        ("at[2] (eventually during[0..E] n == 3)", "holds"),
        ("at[2] (always during[0..E] n == 2)", "violated"),
    ],
)
def test_a_held_value_changes_at_the_end_of_a_window(verify, period, claim, verdict):
    assert verify(f"const E = {period}; period E; {COUNTER}", claim)["verdict"] == verdict


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("always during 0 <= x <= 2", "holds"),
        ("always during x > 0.001", "violated"),
        ("eventually during x < 0.01", "holds"),
        ("always (x > 0.5 implies eventually during[0..1.5] x < 0.5)", "holds"),
        ("always (x > 0.5 implies eventually during[0..1.3] x < 0.5)", "violated"),
        ("not always during[0..1.5] x > 0.5", "holds"),
        ("(always during[0..0.5] x > 0.2) until[3] x < 0.5", "holds"),
        ("(always during[0..1.5] x > 0.3) until[3] x < 0.5", "violated"),
    ],
)
def test_unbounded_and_nested_forms(verify, claim, verdict):
    assert verify("period 1; state x in 1 .. 2; der x = -x; ", claim)["verdict"] == verdict


def test_an_argument_is_read_where_a_temporal_function_uses_it(verify):
    stays = "define stays(a) = always during[0..1] a < 0.5; "
    assert verify(OSCILLATOR + stays, "stays(x)")["verdict"] == "violated"
    assert verify(OSCILLATOR + stays + "let held = x; ", "stays(held)")["verdict"] == "holds"
    sampled = "define sampled(a) = always[0..2] a < 0.5; "
    assert verify(OSCILLATOR + sampled, "always during[0..1] sampled(x)")["verdict"] == "holds"


def test_a_fault_of_a_held_value_is_not_proved_away(provenn, write):
    file = write(
        "period 1; state x = 0; state k in -1 .. 1; der x = -x + sqrt(k); ", "always[0..3] x < 5"
    )
    run = provenn("verify-system", file, "--method", "zonotope", status=2)
    assert "root of a negative number" in run.stderr


def test_a_monitor_may_watch_a_polynomial_flow_beside_an_assumption(verify):
    plant = CLOCK + "choose u in 0 .. 1; assume u <= 0.5; "
    claim = "always[0..5] (x > 0.5 implies always during[0..1.5] x < {})"
    assert verify(plant, claim.format(6.6))["verdict"] == "holds"
    assert verify(plant, claim.format(6.4))["verdict"] == "violated"


def test_a_violation_from_a_thin_part_of_the_start_is_found(verify):
    """The margin is flat outside a millionth of the start set, so no gradient leads there."""
    plant = (
        "period 1; state x = 0; state k in 0 .. 1; let u = relu(1 - 1e6*abs(k - 0.7123)); "
        "der x = u - x; "
    )
    result = verify(plant, "always during[0..3] x < 0.5")
    assert result["verdict"] == "violated"
    assert result["trace"][0]["k"] == pytest.approx(0.7123, abs=1e-6)


@pytest.mark.parametrize(
    ("plant", "claim"),
    [
        ("period 1; state x = 0; state v = 0; der x = v; der v = 1 - v; ", "x >= 0"),
        ("period 1; state x in 0 .. 1; der x = -x; ", "0 <= x <= 1"),
    ],
)
def test_a_bound_that_the_start_touches_is_kept(verify, plant, claim):
    assert verify(plant, f"always during[0..3] {claim}")["verdict"] == "holds"


def test_a_set_that_explodes_is_cut_and_not_followed(verify):
    """Nothing in the property ends the plain zonotope of this Van der Pol oscillator."""
    plant = (
        "period 0.1; state x in 1 .. 2; state y in -1 .. 1; let u = -3*y - x/2; "
        "der x = y; der y = (1 - x^2)*y - x + u; "
    )
    assert verify(plant, "eventually during x^2 + y^2 <= 0.04")["verdict"] == "holds"


def test_an_odometer_matters_only_to_what_reads_it(verify):
    plant = SERVO + "state s in 5 .. 6; der s = 1 + v^2; "
    assert verify(plant, "always during abs(x) < 1.1")["verdict"] == "holds"
    assert verify(plant, "always during[0..2] s > 4.99")["verdict"] == "holds"
    assert verify(plant, "always during[0..2] s < 7.5")["verdict"] == "violated"
    assert verify(plant, "at[8] s < 7.5")["verdict"] == "violated"
    for claim in ("always during[0..2] s < 7.5", "at[8] s < 7.5"):
        assert verify(plant, claim, "--method", "zonotope")["verdict"] != "holds"


def test_a_plant_that_is_driven_by_time_has_an_invariant(verify):
    plant = "period 0.25; state x in 0 .. 1; der x = sin(time) - x; "
    assert verify(plant, "always during abs(x) < 2")["verdict"] == "holds"


def test_a_last_row_shows_only_what_breaks_a_nested_property(verify):
    trace = verify(OSCILLATOR, "always during[0..3] (x > 0.5 implies at[1] x > 0.5)")["trace"]
    assert [row["time"] for row in trace] == [0, 1]


FOR_EVER = ["auto", "invariant", "recurrent-set", "recurrent-zonotope"]


@pytest.mark.parametrize("method", FOR_EVER)
def test_a_stable_loop_is_safe_for_ever(verify, method):
    result = verify(SERVO, "always during abs(x) < 1.5", "--method", method, "--timeout", 60)
    assert (result["verdict"], result["rigorous"]) == ("holds", True)


@pytest.mark.parametrize("method", FOR_EVER)
@pytest.mark.parametrize(
    "rates",
    [
        "der x = 1e-9*x",
        "der x = -x + 1e-7*time",
        "der x = z; der z = -x + 1e-7*z",
        "der x = -x; der z = 1e-7*z^2",
        "der x = -x + sqrt(z); der z = -1e-7",
        # It is near 0 at every sample but the first, and overshoots by a little before that.
        "der x = 63.6*z - 20*x; der z = -20*z",
    ],
)
def test_a_plant_that_fails_late_or_briefly_is_not_safe_for_ever(verify, method, rates):
    plant = f"period 1; state x in 0.9 .. 1; state z = 1; {rates}; "
    result = verify(plant, "always during x < 1.6", "--method", method, "--timeout", 0.15)
    assert result["verdict"] != "holds"


@pytest.mark.parametrize("rate", [1e2, 1e3, 1e4, 1e6, 1e8])
def test_a_stiff_plant(verify, rate):
    plant = f"period 1; state x = 0; der x = {rate}*(1 - x); "
    for limit, verdict in ((0.99, "holds"), (1.01, "violated")):
        result = verify(plant, f"always during[1..2] x > {limit}")
        if rate < 1e4 or result["verdict"] != "unknown":
            assert result["verdict"] == verdict
        else:
            assert "stiff" in result["reason"]


@pytest.mark.parametrize(
    "claim",
    [
        "always during[0..2] x > 0",
        "always during[0..2] y > 0",
        "always during[0..4] y > 0.1",
        "always during[1.1..1.1] y > 0",
        "eventually during[0..4] y < 0.1",
        "not eventually during[0..3] x < 0",
        "always[0..3] y > 0",
        "always y > 0",
        "at[3] true",
    ],
)
def test_nothing_is_claimed_beyond_a_blow_up(verify, claim):
    result = verify(BLOW_UP, claim)
    assert result["verdict"] == "unknown"
    assert "step 2: it grows without bound" in result["reason"]


def test_what_happens_before_a_blow_up_stands(verify):
    last = verify(BLOW_UP, "always during[0..2] x < 11")["trace"][-1]
    assert 11 <= last["x"] == pytest.approx(1 / (1 - last["time"]))
    assert verify(BLOW_UP, "always during[0..2] y > 0.4")["verdict"] == "violated"
    assert verify(BLOW_UP, "eventually during[0..2] x > 11")["verdict"] == "holds"
    assert verify(BLOW_UP, "always[0..2] y > 0")["verdict"] == "holds"


@pytest.mark.parametrize(
    ("rate", "claim", "words"),
    [
        ("sqrt(0.7 - x)", "always during[0..2] y < 5", "root of a negative"),
        ("sqrt(0.7 - x)", "at[1] true", "root of a negative"),
        ("sqrt(0.1 - x)", "always during[0..1] time < 0.4", "root of a negative"),
        ("sqrt((x - 0.1)^2 - 1e-8)", "eventually during[0..1] x > 0.4", "root of a negative"),
        ("0", "always during[0..2] sqrt(0.7 - x) >= 0", "root of a negative"),
        ("-y/(step - 1)", "always during[0..1.5] y < 5", "divides by zero"),
        ("[1, 2, 3][x]", "always during[0..1] y < 5", "index"),
    ],
)
def test_leaving_a_domain_is_a_modelling_error(provenn, write, rate, claim, words):
    file = write(f"{CLOCK}der y = {rate}; ", claim)
    message = provenn("verify-system", file, "--threads", 1, status=2).stderr
    assert words in message
    assert "This run reaches that modelling error" in message


def test_a_domain_that_is_left_later_does_no_harm(verify):
    plant = CLOCK + "der y = sqrt(0.7 - x); "
    assert verify(plant, "always during[0..0.69] y < 5")["verdict"] == "holds"
    assert verify(plant, "always during[0..2] x < 0.4")["verdict"] == "violated"


@pytest.mark.parametrize(
    ("plant", "claim"),
    [
        (CLOCK + "der y = log(0.7 - x); ", "at[2] true"),
        (CLOCK + "der y = 1/(x - 0.7); ", "at[2] true"),
        (CLOCK + "der y = 0*(1/(x - 0.7)); ", "at[2] true"),
        (CLOCK + "der y = tan(x); ", "at[2] true"),
        (CLOCK + "der y = -0.5 - sqrt(1 + y); ", "at[2] true"),
        (
            "period 0.1; state h in 1 .. 2; choose q in 0 .. 0.5; der h = -q - sqrt(h); ",
            "always during[0..5] h < 9",
        ),
    ],
    ids=["log", "quotient", "unused quotient", "tan", "root", "pumped tank"],
)
def test_a_singular_point_is_never_passed(provenn, write, plant, claim):
    options = ("--threads", 1, "--timeout", 8, "--json")
    process = provenn.start("verify-system", write(plant, claim), *options)
    output, message = process.communicate(timeout=600)
    if process.returncode == 2:
        assert "modelling error" in message
    else:
        result = json.loads(output)
        assert result["verdict"] == "unknown"
        assert result["reason"]


@pytest.mark.parametrize(
    ("plant", "claim", "verdicts"),
    [
        # The mass sticks at -0.2 when the time is 2 pi.
        (FRICTION, "always during[7..10] abs(x) < 0.31", "holds"),
        (FRICTION, "always during[7..10] x < -0.199", "holds unknown"),
        (FRICTION, "always during[7..10] x < -0.201", "violated unknown"),
        # The relay slides along x + v = 0, and x is -0.01026 when the time is 5.
        (RELAY, "always during[0..3] abs(x) < 1.1", "holds"),
        (RELAY, "always during[5..6] abs(x) < 0.1", "holds unknown"),
        (RELAY, "always during[5..6] abs(x) < 0.01", "violated unknown"),
        (CLOCK + "der y = sign(0.7 - y); ", "always during[1..3] abs(y - 0.7) < 0.01", "holds"),
        (TANK, "eventually during[0..3] x < 0.001", "holds"),
        (TANK, "always during[0..3] x > -0.1", "holds"),
        (CLOCK + "der y = 1 - sqrt(y); ", "always during[0..3] y < 1.1", "holds"),
        (GUARDED_TANK, "always during[4..5] x < 0.1", "holds"),
        (CLOCK + "der y = [1, 2, 3][floor(x)]; ", "always during[0..2] y < 3.1", "holds"),
        # One solution stays at 0, and others leave it.
        (CLOCK + "der y = sign(y); ", "always during[0..1] y < 0.5", "violated unknown"),
        (CLOCK + "der y = sqrt(abs(y)); ", "always during[0..3] y < 1", "violated unknown"),
    ],
)
def test_a_right_side_that_is_not_smooth(verify, plant, claim, verdicts):
    result = verify(plant, claim)
    assert result["verdict"] in verdicts.split()
    if result["verdict"] == "unknown":
        assert "discontinuous" in result["reason"] or "cannot be followed" in result["reason"]


@pytest.mark.parametrize(
    ("plant", "name", "solution", "tolerance"),
    [
        (DECAY, "x", lambda t: math.exp(-t), 1e-10),
        (
            OSCILLATOR.replace("period 1", "period pi/10"),
            "v",
            lambda t: np.cos(2 * np.pi * t),
            1e-9,
        ),
        ("period 1; state x = 0.1; der x = x*(1 - x); ", "x", lambda t: logistic(0.1, t), 1e-10),
        ("period 1; state x = 0; der x = 1e4*(1 - x); ", "x", lambda t: min(t, 1), 1e-9),
        (CLOCK + "der y = sign(1.7 - y); ", "y", lambda t: min(t, 1.7), 1e-3),
        (CLOCK + "der y = if 0.4 < x < 0.6 then 1 else 0; ", "y", lambda t: min(t, 0.2), 1e-6),
        (TANK, "x", lambda t: max(1 - t / 2, 0) ** 2, 1e-6),
        (CLOCK + "der y = sqrt(x); ", "y", lambda t: 2 / 3 * t**1.5, 1e-6),
    ],
    ids=["decay", "oscillator", "logistic", "stiff", "sliding", "pulse", "tank", "root"],
)
def test_a_simulation_is_accurate(provenn, write, plant, name, solution, tolerance):
    trace = provenn.json("simulate", write(plant), "--steps", 4)["trace"]
    assert [row["step"] for row in trace] == list(range(5))
    expected = [solution(row["time"]) for row in trace]
    assert [row[name] for row in trace] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 3])
def test_a_random_plant_is_simulated_accurately(provenn, tmp_path, seed):
    plant = RandomPlant(Random(seed), KINDS[seed % 3], is_single_run=False)
    trace = provenn.json("simulate", plant.save(tmp_path), "--steps", 5, "--seed", seed)["trace"]
    run = plant.replay(trace)
    assert len(trace) == 6
    for row in trace:
        expected = run.row(row["step"], row["time"])
        for name in "xymuh":
            assert row[name] == pytest.approx(expected[name], abs=1e-6), (name, row)


def test_a_simulation_has_the_same_rows_in_each_form(provenn, write):
    ask = ("simulate", write(SERVO), "--steps", 3)
    trace = provenn.json(*ask)["trace"]
    expected = [list(row.values()) for row in trace]
    assert [row["time"] for row in trace] == [0, 0.25, 0.5, 0.75]
    text = [line.split() for line in provenn(*ask).stdout.splitlines()]
    for titles, *rows in (text, csv.reader(provenn(*ask, "--csv").stdout.splitlines())):
        assert titles == list(trace[0]) == ["step", "time", "x", "v", "w", "u"]
        assert [list(map(float, row)) for row in rows] == expected


def test_a_simulation_ends_at_a_blow_up(provenn, write):
    result = provenn.json("simulate", write(BLOW_UP))
    assert [row["x"] for row in result["trace"]] == pytest.approx([1, 1 / 0.6, 5])
    assert "ends early" in result["warnings"][0]


@pytest.mark.parametrize(
    ("plant", "claim"),
    [
        (SERVO, "always during[0..5] x > 0.3"),
        (SERVO, "eventually during[0..0.6] x < 0.3"),
        (SERVO, "always[0..20] x > 0.3"),
        (BLOW_UP, "always during[0..2] x < 11"),
        ("period pi/10; " + COUNTER, "always during[1..1] x > 0.5"),
        ("period 1; state x = 0; ", "always during[0..0.7] time < 0.6"),
        (CLOCK + "der y = if 0.41 < x < 0.42 then 100 else 0; ", "at[1] y < 0.5"),
    ],
    ids=["always", "eventually", "samples", "blow-up", "instant", "no rates", "pulse"],
)
def test_a_violation_is_replayed(provenn, write, tmp_path, plant, claim):
    file, stored, table = write(plant, claim), tmp_path / "run.json", tmp_path / "run.csv"
    stored.write_text(provenn("verify-system", file, "--threads", 1, "--json").stdout)
    table.write_text(provenn("simulate", file, "--replay", stored, "--csv").stdout)
    expected = [pytest.approx(row, abs=1e-6) for row in json.loads(stored.read_text())["trace"]]
    for run in (stored, table):
        replay = provenn.json("simulate", file, "--replay", run)
        assert (replay["trace"], replay["warnings"]) == (expected, [])


def test_a_batch(provenn, write, tmp_path):
    write("const end = 0.5; " + BLOW_UP, "always during[0..end] y > 0.5 or x > 5")
    rows = ["system,property,constants,expected", "test.system,p,,holds"]
    rows += ["test.system,p,end=0.75,violated", "test.system,p,end=-1,error"]
    (table := tmp_path / "table.csv").write_text("\n".join(rows))
    results = csv.DictReader(provenn("batch", table, "--threads", 1).stdout.splitlines())
    assert [row["answer"] for row in results] == ["holds", "violated", "error"]


@pytest.mark.parametrize("method", ["attack", "momentum-attack"])
def test_an_attack_finds_a_violation_between_samples(verify, method):
    plant = OSCILLATOR.replace("v = 1", "v in 0.5 .. 1")
    result = verify(plant, "always during[0..3] x < 0.99", "--method", method, "--timeout", 60)
    assert (result["verdict"], result["method"]) == ("violated", method)


@pytest.mark.parametrize(
    "method",
    [
        "unroll",
        "milp",
        "induction",
        "k-induction",
        "template",
        "polytope",
        "polytope-cegar",
        "polytope-invariant",
    ],
)
def test_other_methods_refuse(provenn, write, method):
    message = provenn.refuses("verify-system", write(DECAY, "always x < 2"), "--method", method)
    assert f"{method} is not for differential equations" in message


@pytest.mark.parametrize(
    ("plant", "claim"), [(DECAY, "at[2] x > 0.5"), (CLOCK, "always during[0..2] x < 0.5")]
)
def test_proofs_and_programs_are_refused(provenn, write, tmp_path, plant, claim):
    file = write(plant, claim)
    for option, name in (("--proof", "p.proof"), ("--write-milp", "p.lp")):
        message = provenn.refuses("verify-system", file, option, tmp_path / name)
        assert "differential equation" in message
        assert not (tmp_path / name).exists()
    (stored := tmp_path / "run.json").write_text(provenn("verify-system", file, "--json").stdout)
    assert "differential equation" in provenn.check(stored, file, status=2).stderr


def test_a_chain_of_integrators_has_an_exact_step(provenn, write, verify, tmp_path):
    plant = "period 0.1; state x = 0; state v = 0; choose a in 0 .. 1; der x = v; der v = a; "
    for method in ("auto", "unroll"):
        assert verify(plant, "at[10] x <= 0.5", "--method", method)["verdict"] == "holds"
        assert verify(plant, "at[10] x < 0.5", "--method", method)["verdict"] == "violated"
    proof, program = tmp_path / "p.proof", tmp_path / "p.lp"
    options = ("--proof", proof, "--write-milp", program)
    assert verify(plant, "at[10] x < 0.51", *options)["verdict"] == "holds"
    assert provenn.check(proof, write(plant, "at[10] x < 0.51")).stdout == "accepted\n"
    assert "Subject To" in program.read_text()
    assert verify(plant, "at[10] x < 0.49", "--method", "milp")["verdict"] == "violated"


@pytest.mark.parametrize(
    ("plant", "claim", "words"),
    [
        ("state x = 0; der x = -x; ", "always x < 1", "period"),
        ("state x = 0; ", "always during[0..1] x < 1", "period"),
        ("period 0; state x = 0; ", "always x < 1", "must be positive"),
        (DECAY + "next x = 1; ", "always x < 1", "already has"),
        ("period 1; state x = false; der x = 1; ", "always x", "truth value"),
        ("period 1; state x = [1, 2]; der x = [1, 2, 3]; ", "always true", "vector of 3"),
        (DECAY, "always during[2..1] x < 1", "ends before it begins"),
        (DECAY, "always during[-1..1] x < 1", "a time must lie"),
        (DECAY, "always during[0..x] x < 1", "only constants"),
    ],
)
def test_a_faulty_file_is_refused(provenn, write, plant, claim, words):
    message = provenn("verify-system", write(plant, claim), status=2).stderr
    assert words in message.splitlines()[0]
