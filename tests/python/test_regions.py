"""Balls, listed values and unbounded inputs in VNN-LIB, on a network that is solved by hand.

Near 10 m and 30 m/s only the first two ReLUs of the braking controller are on, so there
Y_1 - Y_0 = 1.2 (0.5 - 0.1 X_0 + 0.15 X_1) + 0.9 (0.1 X_1 - 2) - 0.3
          = 5.4 - 0.12 (X_0 - 10) + 0.27 (X_1 - 30).
"""

import math

import pytest
from command_line import BRAKING, EVERYDAY, braking_specification

SQUARES = "(+ (* (- X_0 10) (- X_0 10)) (* (- X_1 30) (- X_1 30)))"
MULTIPLIED_OUT = "(+ (* X_0 X_0) (* -20 X_0) (* X_1 X_1) (* -60 X_1) 1000)"
CORNERS = "(or (and (= X_0 9) (= X_1 29)) (and (= X_0 11) (= X_1 31)) (and (= X_0 11) (= X_1 30)))"
LEAST_MARGINS = {
    "sphere": ([f"(<= {SQUARES} 4)"], 5.4 - 2 * math.hypot(0.12, 0.27)),
    "multiplied out": ([f"(<= {MULTIPLIED_OUT} 4)"], 5.4 - 2 * math.hypot(0.12, 0.27)),
    "cut sphere": ([f"(<= {SQUARES} 25)", "(>= X_1 27)"], 5.4 - 0.12 * 4 - 0.27 * 3),
    "levels": (
        ["(or (= X_0 9.1) (= X_0 10) (= X_0 10.7))", "(= (+ X_0 X_1) 40)"],
        5.4 - 0.39 * 0.7,
    ),
    "rows": ([CORNERS], 5.4 + 0.12 - 0.27),
    "half-bounded": (["(<= X_0 10)", "(>= X_1 30)"], 5.4),
}


@pytest.mark.parametrize("name", LEAST_MARGINS)
@pytest.mark.parametrize(("shift", "verdict"), [(-1e-3, "holds"), (1e-3, "violated")])
def test_the_least_margin(provenn, tmp_path, name, shift, verdict):
    region, least = LEAST_MARGINS[name]
    specification = braking_specification(tmp_path, *region, f"(<= (- Y_1 Y_0) {least + shift})")
    assert provenn.json("verify", BRAKING, specification)["verdict"] == verdict


def test_a_far_counterexample_is_found_with_a_warning(provenn, tmp_path):
    specification = braking_specification(tmp_path, "(>= X_0 0)", "(>= X_1 0)", "(>= Y_1 1e12)")
    page = tmp_path / "report.html"
    result = provenn.json("verify", BRAKING, specification, "--report", page)
    assert result["verdict"] == "violated"
    assert result["counterexample"]["inputs"][1] > 4e12
    (warning,) = result["warnings"]
    assert "X_0 has no upper bound" in warning
    assert page.exists()


def test_a_missing_bound_is_an_error_where_it_is_needed(provenn, tmp_path):
    specification = braking_specification(tmp_path, "(<= 0 X_0 10)", "(>= X_1 0)", "(>= Y_0 9)")
    for option in (["--proof", tmp_path / "proof"], ["--method", "cleverest"]):
        assert "X_1 has no upper bound" in provenn.refuses(
            "verify", BRAKING, specification, *option
        )
    curved = braking_specification(tmp_path, "(<= 0 X_0 10)", "(>= X_1 0)", "(>= (* Y_0 Y_1) 9)")
    message = provenn.refuses("verify", BRAKING, curved)
    assert "X_1 has no upper bound" in message
    assert "a product of two variables" in message


def test_an_l1_ball_has_a_proof(provenn, tmp_path):
    network, specification = EVERYDAY / "onnx" / "base.onnx", tmp_path / "ball.vnnlib"
    names = [f"{role}_{i}" for role in "XY" for i in range(3)]
    specification.write_text(
        "".join(f"(declare-const {name} Real)" for name in names)
        + "".join(f"(assert (<= -1 {name} 1))" for name in names[:3])
        + "(assert (<= (+ (abs X_0) (abs X_1) (abs X_2)) 0.5)) (assert (>= (+ X_0 X_1 X_2) 0.6))"
    )
    proof = tmp_path / "ball.proof"
    assert provenn.json("verify", network, specification, "--proof", proof)["verdict"] == "holds"
    provenn.check(proof, network, specification)


@pytest.mark.parametrize(
    "region",
    [
        ["(<= 0.2 X_0 0.8)", "(>= X_1 0)"],
        ["(<= -0.5 (- X_0 X_1))", "(< X_0 X_1)", "(<= (abs X_0) 1e6)", "(<= (abs X_1) 1e6)"],
        ["(< (* (- X_0 0.5) (- X_0 0.5)) 0.25)", "(<= 0 X_1 1)"],
    ],
)
def test_a_region_with_no_whole_point_is_vacuous(provenn, tmp_path, region):
    path = braking_specification(tmp_path, *region, "(>= Y_0 Y_1)")
    path.write_text(path.read_text().replace("Real", "Int", 2))
    result = provenn.json("verify", BRAKING, path, "--timeout=60")
    assert (result["verdict"], result["vacuous"]) == ("holds", True)


def test_a_fractional_radius_reaches_the_edge_of_a_condition(provenn, tmp_path):
    condition = braking_specification(tmp_path, "(>= X_0 20.1)", "(>= Y_0 1e6)")
    asked = ["--point=20,20", "--condition", condition, "--at=1/10", "--precision=inf"]
    result = provenn.json("radius", BRAKING, *asked)
    assert (result["verdict"], result.get("vacuous", False)) == ("holds", False)


@pytest.mark.parametrize("norm", ["1", "2"])
def test_a_radius_reaches_the_far_corner_of_its_domain(provenn, tmp_path, norm):
    condition = braking_specification(tmp_path, "(<= (+ X_0 X_1) 0)")
    asked = ["--point=0.6,0.7", "--domain=0:1", "--condition", condition, "--norm", norm]
    assert provenn.json("radius", BRAKING, *asked)["radius"]["violated_at"] is not None


def test_one_missing_bound_is_refused_only_if_the_answer_may_depend_on_it(provenn, tmp_path):
    region = "(<= 0 X_0 10)", "(>= X_1 20)"
    safe = braking_specification(tmp_path, *region, "(>= Y_0 Y_1)")
    assert provenn.json("verify", BRAKING, safe)["verdict"] == "holds"
    far = braking_specification(tmp_path, *region, "(>= Y_1 1e12)")
    assert "X_1 has no upper bound" in provenn.refuses("verify", BRAKING, far)
