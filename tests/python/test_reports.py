"""`--report`: each kind of page in a browser, and its pictures against independent evaluation.

With PROVENN_SCREENSHOTS set to a folder, each test leaves a picture of its last page there.
"""

import csv
import hashlib
import json
import os
import pickle
import shutil
import signal
from fractions import Fraction
from random import Random

import jani
import numpy as np
import onnx
import pytest
import z3
from command_line import BRAKING, EXAMPLES, FAILS, HOLDS, braking_specification
from random_system import RandomSystem, every

import provenn as pn

PARKING = EXAMPLES / "parking.system"
SHUTTLE = [EXAMPLES / "policy/shuttle.jani", "--properties", EXAMPLES / "policy/safety.jani"]
SLICE = "The inputs that are proved safe, and those that violate"
MARKUP = "<b id=x>&amp;'{}<script>throw 1"


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def report(provenn, browser, page):
    """Runs a command, opens its report, and returns its first JSON object."""

    def run(*arguments, status=0):
        lines = provenn(*arguments, "--json", "--report", page, status=status).stdout.splitlines()
        browser.open(page)
        return json.loads(lines[0])

    browser.complaints.clear()
    yield run
    assert browser.complaints == []


def braking_lead(distance, speed):
    """By how much the example's score for braking beats that for coasting."""
    near = np.maximum(0.15 * speed - 0.1 * distance + 0.5, 0)
    fast, far = np.maximum(0.1 * speed - 2, 0), np.maximum(0.05 * (distance - speed), 0)
    return 1.2 * near + 0.9 * fast - 0.7 * far - 0.3


def check_slice(chart, violates, least_decided=0.9):
    """No tile says more than is true, and together they fill the frame."""
    areas = {}
    share = np.linspace(0, 1, 7)
    for style in ("safe", "violating", "mixed", "undecided"):
        left, right, bottom, top = chart.boxes(style).T[:, :, None, None]
        areas[style] = np.abs((right - left) * (top - bottom)).sum()
        inward = -1 if style == "mixed" else 1
        dx, dy = inward * chart.x.blur, inward * chart.y.blur
        x = left + dx + (right - left - 2 * dx) * share[:, None]
        y = bottom + dy + (top - bottom - 2 * dy) * share
        truth = violates(*np.broadcast_arrays(x, y))
        assert style != "safe" or not truth.any()
        assert style != "violating" or truth.all()
        if style == "mixed":  # Some hold only a speck between the samples.
            assert truth.any(axis=(1, 2)).mean() > 0.97
    assert areas["safe"] > 0
    assert areas["violating"] > 0
    assert areas["safe"] + areas["violating"] >= least_decided * sum(areas.values())


def test_a_violation_shows_where_it_is(report, browser):
    found = report("verify", BRAKING, FAILS)["counterexample"]["inputs"]
    assert browser.text(".verdict strong") == "Violated"
    assert "60 ≤ X_0 (distance) ≤ 100" in browser.text()
    assert "never happen: Y_0 (score for coasting) ≤ Y_1 (score for braking)" in browser.text()
    for file in (BRAKING, FAILS):
        assert hashlib.sha256(file.read_bytes()).hexdigest() in browser.text()
    chart = browser.charts()[SLICE]
    check_slice(chart, lambda x, y: braking_lead(x, y) >= 0)
    assert chart.lines("dot witness")[0][0] == pytest.approx(found, abs=0.01)


def test_a_proof_shows_its_region_and_what_is_near(report, browser):
    report("verify", BRAKING, HOLDS)
    assert browser.text(".verdict strong") == "Holds"
    assert "A proof that covers every input" in browser.text()
    chart = browser.charts()[SLICE]
    assert chart.boxes("border")[0] == pytest.approx([0, 10, 10, 40], abs=0.01)
    check_slice(chart, lambda x, y: braking_lead(x, y) <= 0)


def test_a_speck_that_samples_miss_is_not_shown_as_proved(report, browser, tmp_path):
    speck = ["(<= 0 X_0 100)", "(<= 0 X_1 40)", "(<= 0.0001 (- Y_1 Y_0) 0.00011)"]
    report("verify", BRAKING, braking_specification(tmp_path, *speck))
    chart = browser.charts()[SLICE]
    left, right, bottom, top = chart.boxes("safe").T
    dx, dy = chart.x.blur, chart.y.blur
    # The lead rises with speed and falls with distance.
    least, most = braking_lead(right - dx, bottom + dy), braking_lead(left + dx, top - dy)
    assert len(left) > 0
    assert ((most < 0.0001) | (least > 0.00011)).all()
    assert len(chart.boxes("violating")) == 0


def test_a_slice_of_many_inputs_goes_through_the_counterexample(report, browser, tmp_path):
    random = np.random.default_rng(1)
    first = (random.normal(size=(8, 4)) * [0.01, 1, 0.01, 1]).round(3)
    layers = [(first, random.normal(size=8).round(3)), (random.normal(size=(1, 8)).round(3), [0])]
    jani.write_policy(tmp_path, "abcd", "y", [(w.tolist(), list(b)) for w, b in layers])

    def output(inputs):
        return np.maximum(inputs @ first.T + layers[0][1], 0) @ layers[1][0][0]

    limit = np.quantile(output(random.uniform(-1, 1, (100, 4))), 0.7).round(3)
    lines = [f"(declare-const X_{i} Real) (assert (< -1 X_{i} 1))" for i in range(4)]
    lines.append(f"(declare-const Y_0 Real) (assert (> Y_0 {limit}))")
    (specification := tmp_path / "four.vnnlib").write_text("\n".join(lines))
    found = report("verify", tmp_path / "policy.nnet", specification)["counterexample"]["inputs"]
    assert browser.texts("svg.plot .title") == ["X_1", "X_3"]
    assert "says nothing of inputs off it" in browser.text()
    check_slice(
        browser.charts()[SLICE],
        lambda x, y: output(np.stack([0 * x + found[0], x, 0 * x + found[2], y], -1)) > limit,
        least_decided=0.85,
    )


def test_inputs_that_a_constraint_leaves_out_are_marked(report, browser):
    report("verify", BRAKING, EXAMPLES / "monotonic.vnnlib")
    assert "U[0] = X[0]" in browser.text()
    assert browser.texts("svg.plot .title") == ["X[1]", "U[1]"]
    chart = browser.charts()[SLICE]
    left, _, _, top = chart.boxes("excluded").T
    assert len(left) > 0
    assert (top <= left + chart.x.blur).all()


@pytest.mark.parametrize(
    ("conditions", "words"),
    [
        (["(= X_0 70)", "(<= 0 X_1 40)", "(>= Y_1 Y_0)"], "The other input is fixed"),
        (["(= (* 3 X_0) 1)", "(= X_1 0.1)"], "exactly 1/3"),
        (["(<= 2 X_0 1)", "(<= 0 X_1 1)"], "contradict each other"),
        (["(<= 0 X_1 9)", "(or (<= 0 X_0 1) (<= 80 X_0 90))", "(> Y_0 2)"], "only of case 2"),
        (["(<= 0 X_0 1)", "(<= 0 X_1 1)", "(> (- (* 2 Y_0) Y_1) 9)"], "2 · Y_0 > Y_1 + 9"),
    ],
)
def test_unusual_regions(report, browser, tmp_path, conditions, words):
    report("verify", BRAKING, braking_specification(tmp_path, *conditions))
    assert words in browser.text()
    assert "does not depend on this" not in browser.text()


@pytest.mark.parametrize("shape", [[1, 1, 9, 12], [1, 3, 8, 10], [1, 8, 10, 3], [1, 100]])
def test_an_image_is_beside_its_counterexample(report, browser, tmp_path, shape):
    size = np.prod(shape)
    weights = np.random.default_rng(0).normal(size=(size, 3)).astype(np.float32)
    text = f"""<ir_version: 8, opset_import: ["" : 13]>
        image (float{shape} x) => (float[1, 3] y) {{ flat = Flatten(x) y = MatMul(flat, w) }}"""
    model = onnx.parser.parse_model(text)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, network := tmp_path / "image.onnx")
    middle = np.arange(size) / 256
    lines = [f"(declare-const X_{i} Real)" for i in range(size)]
    lines += [f"(declare-const Y_{i} Real)" for i in range(3)]
    lines += [f"(assert (<= {x - 0.125} X_{i} {x + 0.125}))" for i, x in enumerate(middle)]
    lines.append(f"(assert (>= Y_0 {middle @ weights[:, 0] + 3}))")
    (specification := tmp_path / "image.vnnlib").write_text("\n".join(lines))

    found = np.array(report("verify", network, specification)["counterexample"]["inputs"])
    darkest, brightest = min(found.min(), middle.min()), max(found.max(), middle.max())
    for title, values in (("The middle of the region", middle), ("The counterexample", found)):
        levels = 255 * (values - darkest) / (brightest - darkest)
        image = levels.reshape(shape[1:] if len(shape) == 4 else (1, 10, 10))
        image = image if shape[-1] == 3 else image.transpose(1, 2, 0)
        assert np.abs(browser.pixels(title) - image).max() <= 0.51


def test_a_radius(report, browser):
    radius = report("radius", BRAKING, "--point", "20,20")["radius"]["robust_at"]
    chart = browser.charts()[SLICE]
    check_slice(chart, lambda x, y: braking_lead(x, y) <= 0)
    square = [20 - radius, 20 + radius] * 2
    assert chart.boxes("border safe")[0] == pytest.approx(square, abs=0.01)
    shown = float(browser.text(".verdict").split("distance of ")[1].split(". ")[0])
    assert radius * (1 - 1e-5) <= shown <= radius


def test_the_radii_of_many_points(provenn, browser, page):
    points = ["--point", EXAMPLES / "situations.csv", "--at", 5]
    lines = provenn("radius", BRAKING, *points, "--report", page).stdout.splitlines()
    rows = list(csv.DictReader(lines[:-1]))
    assert browser.open(page).texts("tbody .badge") == [row["verdict"] for row in rows]
    (chart,) = browser.charts().values()
    radii = sorted(float(row["robust_at"]) for row in rows if row["robust_at"])
    assert chart.lines("safe")[0][1:-1:2, 0] == pytest.approx(radii, abs=0.01)


def test_ranges_are_rounded_outward(report, browser):
    ranges = report("range", BRAKING, FAILS)["ranges"]
    cells = np.reshape(browser.texts("tbody td"), (2, 5))[:, 1:].astype(float)
    bars = browser.charts()["A bar for the range of each output"].boxes("bounded")
    for known, (lower, _, _, upper), bar in zip(ranges, cells, bars, strict=True):
        assert known["lower"] - 1e-4 <= lower <= known["lower"]
        assert known["upper"] <= upper <= known["upper"] + 1e-4
        assert bar[:2] == pytest.approx([lower, upper], abs=0.01)


def envelope_of(chart):
    """The least and the greatest value at each step, as far as the chart can be read."""
    outline = np.concatenate([np.empty((0, 2)), *chart.lines("envelope")])[:, 1]
    lower, upper = outline[: len(outline) // 2], outline[len(outline) // 2 :][::-1]
    # What is far outside the frame is drawn nearer.
    far = 40 * 170 * abs(chart.y.pixel)
    lower = np.where(lower < chart.y(0) - far, -np.inf, lower - chart.y.blur)
    return lower, np.where(upper > chart.y(0) + far, np.inf, upper + chart.y.blur)


def test_a_system_shows_its_envelope_band_and_failing_run(provenn, report, browser):
    trace = report("verify-system", PARKING, "--property", "no_overshoot")["trace"]
    assert "in every run, p >= -0.11 holds at every step, for ever" in browser.text()
    charts = browser.charts()
    position = charts["p at each step"]
    assert position.boxes("band")[0][2] == pytest.approx(-0.11, abs=0.001)
    runs = provenn("simulate", PARKING, "--runs", 20, "--steps", 30, "--json").stdout.splitlines()
    for name in "pvwu":
        chart = charts[f"{name} at each step"]
        failing = [step[name] for step in trace]
        assert chart.lines("line violated")[0][:, 1] == pytest.approx(failing, abs=0.001)
        lower, upper = envelope_of(chart)
        assert len(lower) == 31
        for run in [trace, *(json.loads(line)["trace"] for line in runs)]:
            assert all(lower[k] <= step[name] <= upper[k] for k, step in enumerate(run))
    lower, upper = envelope_of(position)
    assert (upper - lower).max() < 0.5


def test_envelopes_hold_every_run_by_z3(provenn, browser, page, tmp_path):
    bounds = 0
    for seed in range(int(os.environ.get("PROVENN_ROUNDS", "8"))):
        system = RandomSystem(Random(seed), tmp_path)
        file = tmp_path / "random.system"
        file.write_text("\n".join([*system.lines, "property p: at[2] x0 < 1e9\n"]))
        provenn("verify-system", file, "--report", page)
        charts = browser.open(page).charts()
        state = {x: z3.Real(x) for x in system.states}
        alive, escapes = system.starts(state), []
        for step in range(3):
            names, going, _ = system.step(state, step, lambda y, k=step: z3.Real(f"{y}_{k}"))
            alive = every(alive, going)
            for name in names.keys() - {"step"}:
                lower, upper = envelope_of(charts[f"{name} at each step"])
                for side, ends in ((-1, lower), (1, upper)):
                    if step < len(ends) and np.isfinite(ends[step]):
                        beyond = side * names[name] > side * Fraction(ends[step])
                        escapes.append(every(alive, beyond))
            state, _ = system.successor(names)
        solver = z3.Solver()
        solver.add(z3.Or(*escapes))
        assert solver.check() == z3.unsat, file.read_text()
        bounds += len(escapes)
    assert bounds > 100


@pytest.mark.parametrize(
    ("condition", "bands"),
    [
        ("abs(gap - 1) > 2 and x <= 9", [[-np.inf, -1], [3, np.inf]]),
        ("not (-2*gap < -6 or max(-gap, 0) > 1)", [[-1, 3]]),
        ("gap <= 3 or x <= 0", []),
    ],
)
def test_a_band_is_what_the_property_demands(report, browser, tmp_path, condition, bands):
    lines = ["state x in -4 .. 4", "state y in -1 .. 1", "let gap = x - 2*y + 1"]
    (file := tmp_path / "gap.system").write_text("\n".join(lines))
    file.write_text(f"{file.read_text()}\nproperty p: always[1..2] {condition}\n")
    report("verify-system", file)
    boxes = browser.charts()["gap at each step"].boxes("band")
    assert boxes[:, 2:].clip(-9, 9) == pytest.approx(np.clip(bands, -9, 9).reshape(-1, 2), abs=0.01)
    assert np.allclose(boxes[:, :2], [0.5, 2.5], atol=0.01)


def test_a_condition_on_several_variables_is_shown_by_its_margin(report, browser, tmp_path):
    lines = ["state x in 0 .. 1", "state y = 5", "next x = x + 1", "next y = y + 0.25"]
    lines.append("property apart: always[0..8] not (y - x <= 1 and x + y > 2)")
    (file := tmp_path / "chase.system").write_text("\n".join(lines))
    trace = report("verify-system", file)["trace"]
    chart = browser.charts()["margin of the condition at each step"]
    margins = [max(step["y"] - step["x"] - 1, 2 - step["x"] - step["y"]) for step in trace]
    assert chart.lines("line violated")[0][:, 1] == pytest.approx(margins, abs=0.01)
    lower, upper = envelope_of(chart)
    assert lower == pytest.approx(3 - 0.75 * np.arange(9), abs=0.01)
    assert upper == pytest.approx(4 - 0.75 * np.arange(9), abs=0.01)


@pytest.mark.parametrize("sides", [1, 2, 3])
def test_no_open_start_is_drawn_as_proved(browser, page, sides):
    """The starts near a slanted plane are open, and are cut finer."""
    regions, boxes = [], [(np.full(sides, -1.0), np.ones(sides), 0)]
    while boxes:
        lower, upper, depth = boxes.pop()
        distance = abs(((lower + upper) / 2) @ [1, 0.6, 0.1][:sides] - 0.2)
        if depth < 7 + sides and distance < 0.2 + (upper - lower)[:2].max():
            axis = np.arange(sides) == (2 if depth == 0 and sides == 3 else depth % min(sides, 2))
            middle = (lower + upper) / 2
            boxes.append((lower, np.where(axis, middle, upper), depth + 1))
            boxes.append((np.where(axis, middle, lower), upper, depth + 1))
        else:
            holds, steps = bool(distance > 0.2), int(200 * distance * (distance <= 0.2))
            ends = {"lower": lower.tolist(), "upper": upper.tolist()}
            regions.append({**ends, "holds": holds, "safe_steps": steps})
    starts = {"names": [MARKUP, "om", "g[1]"][:sides], "regions": regions}
    result = pn.Result.from_json(json.dumps({"format": 1, "verdict": "unknown", "starts": starts}))
    page.write_text(result.to_html(), encoding="utf-8")
    [chart] = browser.open(page).charts().values()
    assert MARKUP in browser.texts("svg .title")
    assert browser.text("pre") in " ".join(result.to_text().split())

    styles = [style for style, _ in chart.marks if style not in ("frame", "tick")]
    tiles = [(style, box) for style in styles for box in chart.boxes(style)]
    for region in regions:
        middle = np.add(region["lower"], region["upper"]) / 2
        x, y = middle[0], middle[1] if sides > 1 else region["safe_steps"] + 0.5
        shown = [style for style, (a, b, c, d) in tiles if a < x < b and c < y < d][-1]
        assert (shown == "safe") == region["holds"] or (sides == 3 and region["holds"])
        assert shown != "reached"


def test_several_properties_share_a_page(provenn, browser, page):
    lines = provenn("verify-system", PARKING, "--report", page).stdout.splitlines()
    browser.open(page)
    summary = zip(browser.texts("td a"), browser.texts("td .badge"), strict=True)
    assert [f"{name}: {verdict}" for name, verdict in summary] == lines
    assert len(browser.texts("article .envelope")) == 4 * (4 + 1)
    until = "abs(p) <= 0.2 holds at some step up to 4, and abs(v) <= 0.9 at every step before"
    assert until in browser.text()


def test_a_policys_path_has_its_changes_marked(report, browser):
    trace = report("verify-policy", *SHUTTLE, "--property", "from_open_track")["trace"]
    assert "Startposition ≤ 14 Unsafeposition ≥ 21" in browser.text()
    assert browser.texts("figure tbody .words") == ["start", *(s["action"] for s in trace[:-1])]
    assert browser.texts(".changed") == [
        f"{before[name]} → {after[name]}"
        for before, after in zip(trace, trace[1:], strict=False)  # noqa: RUF007
        for name in ("position", "speed")
        if before[name] != after[name]
    ]


def test_a_safe_policy_and_a_probability(report, browser):
    safe = report("verify-policy", *SHUTTLE, "--probability")
    assert safe["argument"] in browser.text("#property-0")
    assert "It is proved to lie from" in browser.text("#property-1")


def test_a_batch_has_a_sortable_table_and_a_cactus_plot(report, browser, tmp_path):
    rows = ["network,specification,timeout,expected", f"{BRAKING},{FAILS},60,unsat"]
    rows += [f"{BRAKING},{HOLDS},60,unsat"] * 9 + [f"{BRAKING},{HOLDS},0,unsat", f"{MARKUP},b,1,"]
    (table := tmp_path / "table.csv").write_text("\n".join(rows))
    (expected := tmp_path / "expected.csv").write_text("\n".join(rows[:3]))
    report("batch", table, "--expected", expected, status=2)
    counts = "1 not as expected 9 holds 1 violated 1 timed-out 1 error"
    assert browser.text(".counts p") == counts
    assert MARKUP in browser.texts("td")
    (chart,) = browser.charts().values()
    (curve,) = chart.lines("line holds")
    assert curve[:, 0] == pytest.approx(range(1, 10), abs=0.01)
    assert (np.diff(curve[:, 1]) >= 0).all()
    assert chart.lines("line dashed violated") == []

    def sorted_by(title, column):
        browser.page.get_by_role("button", name=title).click()
        return browser.texts(f"tbody td:nth-child({column})")

    verdicts = sorted_by("verdict", 4)
    assert verdicts == sorted(verdicts) == sorted_by("verdict", 4)[::-1]
    assert sorted_by("row", 1) == [str(row) for row in range(1, 13)]


def test_users_names_stay_text(report, browser, tmp_path):
    shutil.copy(BRAKING, network := tmp_path / f"{MARKUP}.nnet")
    text = FAILS.read_bytes().replace(b"distance", MARKUP.encode()) + b"; </pre> \xff\xed\xa0\x80"
    (specification := tmp_path / "odd.vnnlib").write_bytes(text)
    report("verify", network, specification)
    assert MARKUP in browser.page.title()
    assert f"X_0 ({MARKUP})" in browser.texts("svg.plot .title")
    assert browser.texts("#x, script") == []

    step = jani.edge(MARKUP, True, jani.destination(**{MARKUP: 1}))
    unsafe = [jani.safety(jani.op("=", MARKUP, 1))]
    model = jani.one_automaton([jani.variable(MARKUP, 0, 1)], [step], [MARKUP], properties=unsafe)
    jani.write_policy(tmp_path, [MARKUP], [MARKUP], [([[1]], [0])])
    report("verify-policy", jani.write_model(tmp_path, model))
    assert MARKUP in browser.texts("th")
    assert MARKUP in browser.texts("td")
    assert browser.texts("#x, script") == []


@pytest.mark.parametrize(
    "command",
    [
        ["verify", BRAKING, HOLDS],
        ["radius", BRAKING, "--point", "20,20"],
        ["range", BRAKING, HOLDS],
        ["verify-system", PARKING],
        ["verify-policy", *SHUTTLE],
    ],
)
def test_a_limit_leaves_a_page_that_claims_nothing(report, browser, command):
    assert report(*command, "--memory", 0.0001)["verdict"] == "unknown"
    assert set(browser.texts(".verdict strong")) == {"Unknown"}
    assert "There is no verdict to rely on" in browser.text()
    assert "its picture are left out: the memory limit was reached" in browser.text()


def test_a_timeout_and_ctrl_c_leave_a_page(provenn, report, browser, page, tmp_path):
    os.mkfifo(silent := tmp_path / "silent.onnx")
    report("verify", silent, HOLDS, "--timeout", 0.1)
    assert browser.text(".verdict strong") == "Timed out"
    with provenn.start("verify", silent, HOLDS, "--report", page) as process, silent.open("w"):
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=15)  # Less than drawing would wait for the pipe.
    assert "interrupted" in browser.open(page).text(".verdict")


def test_a_report_changes_no_answer(provenn, page):
    for command in (["verify", BRAKING, FAILS], ["verify-system", PARKING, "--property", "parks"]):
        plain = provenn.json(*command, "--threads", 1)
        reported = provenn.json(*command, "--threads", 1, "--report", page)
        assert {**plain, "seconds": 0} == {**reported, "seconds": 0}
    provenn("verify", BRAKING, FAILS, "--expect", "holds", "--report", page, status=1)
    assert FAILS.name in page.read_text()


@pytest.mark.parametrize(
    "command",
    [
        ["verify", "silent", HOLDS],
        ["radius", "silent", "--point", "1,2"],
        ["range", "silent", HOLDS],
        ["verify-system", "parking.system"],
        ["verify-policy", "silent"],
        ["batch", "silent"],
    ],
)
def test_a_bad_path_is_refused_before_the_search(provenn, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("silent")  # Reading it would never end.
    shutil.copy(PARKING, tmp_path)
    shutil.copy(EXAMPLES / "parking.onnx", tmp_path)
    (tmp_path / "link.html").symlink_to("parking.onnx")
    assert "cannot be written" in provenn.refuses(*command, "--report", "absent/report.html")
    for taken in (".", "silent", "parking.system", "parking.onnx", "link.html"):
        assert "left alone" in provenn.refuses(*command, "--report", taken)
    other = "--results" if command[0] == "batch" else "--proof"
    assert "another option" in provenn.refuses(*command, other, "both", "--report", "./both")
    assert (tmp_path / "parking.onnx").read_bytes() == (EXAMPLES / "parking.onnx").read_bytes()
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize(
    ("command", "ask"),
    [
        (["verify", BRAKING, FAILS], lambda **more: pn.verify(BRAKING, FAILS, **more)),
        (["range", BRAKING, HOLDS], lambda **more: pn.output_range(BRAKING, HOLDS, **more)),
        (["radius", BRAKING, "--point=20,20"], lambda **more: pn.radius(BRAKING, [20, 20], **more)),
        (
            ["verify-system", PARKING, "--property=no_overshoot"],
            lambda **more: pn.verify_system(PARKING, "no_overshoot", **more),
        ),
        (
            ["verify-policy", *SHUTTLE, "--property=from_open_track"],
            lambda **more: pn.verify_policy(
                SHUTTLE[0], properties=SHUTTLE[2], property="from_open_track", **more
            ),
        ),
    ],
)
def test_python_has_the_command_lines_page(report, browser, page, command, ask):
    report(*command, "--threads", 1)
    wanted = browser.texts("h1, h2, figure, .verdict strong")
    page.unlink()
    ask(report=page, threads=1)
    browser.open(page)
    assert browser.texts("h1, h2, figure, .verdict strong") == wanted


def test_a_notebook_shows_the_page_in_a_frame(browser, page):
    result = pn.verify(
        BRAKING.read_bytes(), pn.Specification([60, 0], [100, 40], pn.Y[0] > pn.Y[1])
    )
    page.write_text(f"<!doctype html><meta charset=utf-8>{result._repr_html_()}", encoding="utf-8")
    browser.complaints.clear()
    browser.open(page)
    frame = browser.page.frame_locator("iframe")
    assert frame.locator(".verdict strong").inner_text() == "Violated"
    assert frame.locator("svg.plot").get_attribute("aria-label") == SLICE
    assert browser.complaints == []
    assert "Violated" in pickle.loads(pickle.dumps(result)).to_html()

    with pytest.raises(pn.InputError, match="no report"):
        pn.verify(BRAKING, HOLDS, report=page)
