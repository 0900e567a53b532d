"""`--report` for version 2 of the system language, against solutions that NumPy works out."""

import json
import re

import numpy as np
import pytest

import provenn as pn

PLANE = "The plane of x and y"
# From (1, 0), it is back there at every step, and goes round the unit circle in between.
CIRCLING = "period 2*pi; state x in 0.99 .. 1.01; state y = 0; der x = -y; der y = x"
PENDULUM = """period 0.5; state x in 1 .. 1.2; state y in 0 .. 0.2; let u = -1.5*x - max(y, -0.3)
    der x = y; der y = sin(x) + u"""
# Its solution is a polynomial, so its next state needs no integrator.
THROWN = """period 1; state x = 0; state y in 1.9 .. 2; let held = x; der x = y; der y = -4"""


@pytest.fixture
def report(provenn, browser, tmp_path):
    """Verifies a property of a system, opens its report, and returns the result."""

    def run(system, formula):
        file, page = tmp_path / "plant.system", tmp_path / "report.html"
        lines = ["version 2", *map(str.strip, re.split("[;\n]", system)), f"property p: {formula}"]
        file.write_text("\n".join(lines))
        result = provenn.json("verify-system", file, "--timeout", 20, "--report", page)
        assert "does not depend on this" not in browser.open(page).text()
        assert page.stat().st_size < 300_000
        return result

    return run


def solve(rates, control, start, period, steps, parts=50):
    """Runge-Kutta: the times, and for each a row of the state and the control that is held."""
    state, h, rows = np.array(start, float), period / parts, []
    for _ in range(steps):
        u = control(*state)
        for _ in range(parts):
            rows.append([*state, u])
            a = np.array(rates(*state, u))
            b = np.array(rates(*(state + h / 2 * a), u))
            c = np.array(rates(*(state + h / 2 * b), u))
            state = state + h / 6 * (a + 2 * b + 2 * c + np.array(rates(*(state + h * c), u)))
    return h * np.arange(len(rows)), np.array(rows)


def pendulum(start, steps):
    def control(x, y):
        return -1.5 * x - max(y, -0.3)

    return solve(lambda x, y, u: (y, np.sin(x) + u), control, start, 0.5, steps)


def envelope_at(chart, times):
    """The least and the greatest value that the envelope allows at each time."""
    (outline,) = chart.lines("envelope")
    starts, ends = outline[0::2], outline[1::2]
    assert (starts[:, 1] == ends[:, 1]).all()
    times = np.asarray(times)[:, None]
    left, right = np.minimum(starts, ends)[:, 0], np.maximum(starts, ends)[:, 0]
    covers = (left - chart.x.blur <= times) & (times <= right + chart.x.blur)
    lower = np.where(covers, starts[:, 1], np.inf).min(1)
    return lower - chart.y.blur, np.where(covers, starts[:, 1], -np.inf).max(1) + chart.y.blur


def assert_enclosed(chart, times, values, most_width):
    lower, upper = envelope_at(chart, times)
    assert ((lower <= values) & (values <= upper)).all()
    assert (upper - lower).max() < most_width


def in_polygons(chart, style, points):
    """Whether each point is in one of the convex polygons, give or take a tenth of a pixel."""
    pixels = (points - [chart.x.origin, chart.y.origin]) / [chart.x.pixel, chart.y.pixel]
    (path,) = [path for each, path in chart.marks if each == style]
    inside = np.zeros(len(pixels), bool)
    for outline in path.split("Z")[:-1]:
        corners = np.array(re.findall(r"[-.\d]+", outline), float).reshape(-1, 2)
        sides, off = np.roll(corners, -1, 0) - corners, pixels[:, None] - corners
        beyond = sides[:, 0] * off[:, :, 1] - sides[:, 1] * off[:, :, 0]
        in_box = (corners.min(0) - 0.1 <= pixels) & (pixels <= corners.max(0) + 0.1)
        inside |= in_box.all(1) & (beyond <= 0.1 * np.hypot(*sides.T) + 0.5).all(1)
    return inside


def area_of(chart, style, truth):
    """The area of a set, all of whose points must pass the test."""
    left, right, bottom, top = chart.boxes(style).T[:, :, None, None]
    share, dx, dy = np.linspace(0, 1, 9), chart.x.blur, chart.y.blur
    x = left + dx + (right - left - 2 * dx) * share[:, None]
    y = bottom + dy + (top - bottom - 2 * dy) * share
    assert truth(*np.broadcast_arrays(x, y)).all()
    return ((right - left) * (top - bottom)).sum()


def test_solutions_lie_in_the_flowpipe_at_all_times(report, browser):
    assert report(PENDULUM, "always during[0..4] x + y*y <= 3")["verdict"] == "holds"
    charts = browser.charts()
    inner = np.random.default_rng(0).uniform([1, 0], [1.2, 0.2], (6, 2))
    for start in [(1, 0), (1, 0.2), (1.2, 0), (1.2, 0.2), *inner]:
        times, rows = pendulum(start, 8)
        x, y, u = rows.T
        for name, values in {"x": x, "y": y, "u": u}.items():
            assert_enclosed(charts[f"{name} over time"], times, values, 1.3 if name == "u" else 0.7)
        assert_enclosed(charts["margin of the condition over time"], times, 3 - x - y * y, 1)
        assert in_polygons(charts[PLANE], "flowpipe", rows[:, :2]).all()
        assert in_polygons(charts[PLANE], "start", rows[:1, :2]).all()
    assert not in_polygons(charts[PLANE], "flowpipe", np.array([[0.6, 0.1], [0.5, -0.1]])).any()


def test_a_proof_about_steps_does_not_cut_what_lies_between(report, browser):
    assert report(CIRCLING, "always[0..2] x >= 0.9")["verdict"] == "holds"
    assert "sees only the beginnings of the steps" in browser.text()
    charts, times = browser.charts(), np.linspace(0, 4 * np.pi, 500)
    assert_enclosed(charts["x over time"], times, 1.01 * np.cos(times), 0.25)
    strips = charts["x over time"].boxes("band")[:, :2]
    assert strips.mean(1) == pytest.approx([0, 2 * np.pi, 4 * np.pi], abs=0.01)
    circle = np.stack([np.cos(times), np.sin(times)], 1)
    assert in_polygons(charts[PLANE], "flowpipe pale", circle).all()
    assert not in_polygons(charts[PLANE], "flowpipe pale", 0.95 * circle).any()
    assert (circle[in_polygons(charts[PLANE], "flowpipe", circle), 0] > 0.98).all()
    for sample in charts[PLANE].lines("line sample"):
        assert np.hypot(*sample.T) == pytest.approx(1, abs=0.011)
        assert sample[:, 0].min() < -0.98


def test_a_proof_about_a_held_copy_does_not_cut_what_moves(report, browser):
    assert report(THROWN, "always during[0..2] held <= 0.1")["verdict"] == "holds"
    charts, times = browser.charts(), np.linspace(0, 2, 200)
    assert_enclosed(charts["x over time"], times, 2 * times - 2 * times**2, 0.4)
    assert len(charts["x over time"].boxes("band")) == 0
    assert charts["held over time"].boxes("band")[0][[0, 1, 3]] == pytest.approx(
        [0, 2, 0.1], abs=0.01
    )


def test_a_proof_cuts_nothing_outside_its_window(report, browser):
    assert report(THROWN, "always during[0.85..1.6] x <= 0.3")["verdict"] == "holds"
    assert "x <= 0.3 holds at every time from 0.85 to 1.6" in browser.text()
    chart, times = browser.charts()["x over time"], np.linspace(0, 1.6, 200)
    assert_enclosed(chart, times, 2 * times - 2 * times**2, 0.3)
    assert chart.boxes("band")[0][:2] == pytest.approx([0.85, 1.6], abs=0.01)


def test_a_margin_mixes_what_moves_with_what_is_held(report, browser):
    report(THROWN, "always during[0..2] x - held + y*x/3 <= 5")
    chart, t = browser.charts()["margin of the condition over time"], np.arange(0.005, 2, 0.01)
    x, held = 1.9 * t - 2 * t**2, np.where(t < 1, 0, -0.1)
    assert_enclosed(chart, t, 5 - x + held - (1.9 - 4 * t) * x / 3, 1.5)


def test_the_failing_run_is_a_curve_that_ends_at_its_last_row(report, browser, tmp_path):
    result = report(PENDULUM, "always during[0..4] x >= 0.4")
    trace, charts = result["trace"], browser.charts()
    last = trace[-1]
    assert last["step"] == trace[-2]["step"]
    verdict = f"breaks the property at time {last['time']:.6g}, within step {last['step']}."
    assert verdict in browser.text(".verdict")
    times, rows = pendulum((trace[0]["x"], trace[0]["y"]), 8)
    for name, values in zip("xy", rows.T, strict=False):
        (curve,) = charts[f"{name} over time"].lines("line violated")
        assert curve[-1] == pytest.approx([last["time"], last[name]], abs=0.002)
        seen = times <= last["time"]
        assert np.interp(times[seen], *curve.T) == pytest.approx(values[seen], abs=0.005)
    (held,) = charts["u over time"].lines("line violated")
    assert (np.abs(np.diff(held, axis=0)).min(1) < 0.005).all()
    (curve,) = charts[PLANE].lines("line violated")
    assert curve[-1] == pytest.approx([last["x"], last["y"]], abs=0.002)

    table = browser.texts("table")
    assert browser.texts("thead th") == ["step", "time", "x", "y", "u"]
    assert browser.texts("tbody th") == [str(row["step"]) for row in trace]
    (page := tmp_path / "alone.html").write_text(
        pn.Result.from_json(json.dumps(result)).to_html(), encoding="utf-8"
    )
    assert verdict in browser.open(page).text(".verdict")
    assert browser.texts("table") == table
    assert list(browser.charts()) == ["x over time", "y over time", "u over time"]
    (line,) = browser.charts()["x over time"].lines("line violated")
    assert line[-1] == pytest.approx([last["time"], last["x"]], abs=0.002)


@pytest.mark.parametrize(
    ("formula", "style", "truth", "area"),
    [
        (
            "always during[0..6] not (0 <= x <= 0.5 and -0.25 <= y <= 0.5)",
            "unsafe",
            lambda x, y: (x >= 0) & (x <= 0.5) & (y >= -0.25) & (y <= 0.5),
            0.375,
        ),
        (
            "always during[0..6] x^2 + y^2 > 0.25",
            "unsafe",
            lambda x, y: np.hypot(x, y) <= 0.5,
            0.785,
        ),
        (
            "eventually during[0..6] sqrt((x + 0.8)^2 + y^2) <= 0.3",
            "target",
            lambda x, y: np.hypot(x + 0.8, y) <= 0.3,
            0.283,
        ),
        (
            "at[1] abs(x - 1) + abs(y) <= 0.2",
            "target",
            lambda x, y: abs(x - 1) + abs(y) <= 0.2,
            0.08,
        ),
    ],
)
def test_a_set_is_where_the_condition_is_certain(report, browser, formula, style, truth, area):
    assert report(CIRCLING, formula)["verdict"] == "holds"
    assert area_of(browser.charts()[PLANE], style, truth) == pytest.approx(area, rel=0.08)


def test_a_set_claims_nothing_that_other_variables_decide(report, browser):
    system = f"{CIRCLING}; state z in 0 .. 1"
    report(system, "always during[0..6] x^2 + y^2 > 0.04 and (x^2 + y^2 > 0.25 or z > 0.5)")
    chart = browser.charts()[PLANE]
    assert "reads more than these two variables" in browser.text()
    assert area_of(chart, "unsafe", lambda x, y: np.hypot(x, y) <= 0.2) > 0.1
    assert area_of(chart, "depends", lambda x, y: np.hypot(x, y) <= 0.55) > 0.65

    report(system, "eventually during[0..6] x < -0.5 and y < 0.5 and z < 2")
    chart = browser.charts()[PLANE]
    assert len(chart.boxes("target")) == 0
    assert area_of(chart, "depends", lambda x, y: (x < -0.45) & (y < 0.55)) > 1


def test_a_lost_solution_has_no_envelope(report, browser):
    system = "period 0.3; state x in 0.9 .. 1; state y = 0; der x = x^2; der y = 1"
    report(system, "always during[0..3] x <= 2")
    chart = browser.charts()["x over time"]
    end = chart.lines("envelope")[0][:, 0].max()
    assert 0.29 < end < 1
    times = np.linspace(0, min(end, 0.6), 100)
    assert_enclosed(chart, times, 1 / (1 - times), np.inf)
    assert f"no envelope was found from time {end:.1f} on" in browser.text().lower()
    assert (
        float(re.search(r"proved flowpipe, up to time (\d[.\d]*)", browser.text())[1]) <= end + 0.01
    )


def test_a_period_without_equations_holds_every_value(report, browser):
    report("period 0.5; state x in 0 .. 1; next x = x + 2", "always during[0..2] x < 20")
    ((name, chart),) = browser.charts().items()
    assert name == "x over time"
    lower, upper = envelope_at(chart, [0.1, 0.4, 0.6, 1.9])
    assert lower == pytest.approx([0, 0, 2, 6], abs=0.05)
    assert upper == pytest.approx([1, 1, 3, 7], abs=0.05)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("always during x > 0.5", "x > 0.5 holds at every time, for ever"),
        ("eventually during[0..1] y < 0", "y < 0 holds at some time from 0 to 1"),
        ("eventually during y < 0", "y < 0 holds at some time, however late"),
        ("always during[1.5..1.5] y < 0", "y < 0 holds at time 1.5"),
        ("eventually y < 0", "y < 0 holds at some step, however late"),
        ("((always[1..2] (y < 0)))", "(y < 0) holds at every step from 1 to 2"),
        ("((y > 0) until[3] (y < 0))", "(y < 0) holds at some step up to 3, and (y > 0) at every"),
        ("true and (y > 0 until[3] y < 0)", "asks for a goal at some step up to 3"),
        ("true and (at[1] y < 0)", "(at[1] y < 0) holds, which asks for a condition at step 1"),
        ("stays(x < 1)", "stays(x < 1) holds, which asks for a condition at every time from 0 to"),
        ("always[0..2] low", "low holds at every step from 0 to 2"),
    ],
)
def test_the_property_in_words(report, browser, formula, words):
    report(f"{THROWN}; define low = x < 1; define stays(c) = always during[0..1] c", formula)
    assert words in browser.text()


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("always[0..1+1] (y > 0 implies eventually[0..2] y < 0)", "at every step from 0 to 1+1."),
        ("eventually[0..2] (always during[0..1] x < 0.1)", "at some step from 0 to 2."),
        ("always during[0..1] (x > 0.2 implies at[1] y < 0)", "at every time from 0 to 1."),
        ("(always[0..2] x < 1) and (at[1] y > 0)", "and (at[1] y > 0) holds at step 0."),
    ],
)
def test_a_nested_property_draws_no_demand(report, browser, formula, words):
    report(THROWN, formula)
    assert words in browser.text()
    assert browser.texts(".band, .breach, .goal, .unsafe, .target, .depends") == []
    charts, times = browser.charts(), np.linspace(0, 1, 50)
    assert list(charts) == [PLANE, "x over time", "y over time", "held over time"]
    assert_enclosed(charts["x over time"], times, 2 * times - 2 * times**2, 0.4)


def test_a_lasso_fails_at_no_one_step(report, browser):
    result = report("state x = 0; next x = 1 - x", "eventually x > 2")
    assert result["argument"] in browser.text(".verdict")
    assert "at step" not in browser.text(".verdict")
    assert list(browser.charts()) == ["x at each step"]
