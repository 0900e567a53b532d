"""Which units a question on a .nnet file is in, and the sizes of an ONNX model's symbolic axes."""

import numpy as np
import pytest
from network_reader import ints, single, variable

import provenn as pn
from provenn import Y

# The weights compute the identity. In physical units, Y = (X - 50) / 100 on 0 to 100.
HEADER = ["1,1,1,1", "1,1", "0", "0", "100", "50,0", "100,1"]
LAYER = ["1", "0"]


@pytest.fixture
def network(tmp_path):
    (tmp_path / "net.nnet").write_text("\n".join(HEADER + LAYER))
    return tmp_path / "net.nnet"


def specification(folder, *conditions, inputs=1):
    names = [f"X_{i}" for i in range(inputs)] + ["Y_0"]
    lines = [f"(declare-const {name} Real)" for name in names]
    (folder / "spec.vnnlib").write_text("\n".join(lines + [f"(assert {c})" for c in conditions]))
    return folder / "spec.vnnlib"


@pytest.mark.parametrize(
    ("region", "units", "highest"),
    [
        ("(<= 10 X_0 20)", "physical", -0.3),
        ("(or (<= 10 X_0 20) (<= 60 X_0 70))", "physical", 0.2),
        ("(<= -0.4 X_0 -0.1)", "normalised", -0.1),
    ],
)
def test_the_one_reading_that_fits_is_taken_and_named(
    provenn, network, tmp_path, region, units, highest
):
    question = [network, specification(tmp_path, region, f"(> Y_0 {highest + 0.01:.2f})")]
    result = provenn.json("range", *question)
    assert result["ranges"][0]["upper"] == pytest.approx(highest, abs=1e-3)
    assert f"only in {units} units" in result["warnings"][0]
    provenn("verify", *question, "--proof", tmp_path / "proof", "--expect=holds")
    provenn.check(tmp_path / "proof", *question)


@pytest.mark.parametrize("region", ["(<= 0.1 X_0 0.4)", "(<= 0 X_0 100)", "(<= 200 X_0 300)"])
def test_both_readings_or_neither_are_refused(provenn, network, tmp_path, region):
    question = ["verify", network, specification(tmp_path, region, "(>= Y_0 0.6)")]
    message = provenn.refuses(*question)
    assert " --nnet-scaling" in message and "--no-nnet-scaling" in message
    assert provenn.json(*question, "--nnet-scaling")["verdict"] == "holds"
    assert provenn.json(*question, "--no-nnet-scaling")["warnings"] == []
    assert "exclude" in provenn.refuses(*question, "--nnet-scaling", "--no-nnet-scaling")


def test_a_radius_goes_by_its_point(network):
    assert pn.radius(network, [60], must=Y[0] > 0, quiet=True).radius == pytest.approx(
        (10, 10), abs=1e-3
    )
    with pytest.raises(pn.InputError, match="both readings"):
        pn.radius(network, [0.25], must=Y[0] > 0)
    found = pn.radius(network, [0.25], must=Y[0] > 0, nnet_scaling=False)
    assert found.radius == pytest.approx((0.25, 0.25), abs=1e-3)


@pytest.mark.parametrize(
    ("argument", "scaling", "output"),
    [
        ("x", None, -0.4),
        ("(x - 50) / 100", None, -0.4),
        ("x", False, 10),
        ("x / 40", True, -0.4975),
    ],
)
def test_a_system_goes_by_the_arguments(network, argument, scaling, output):
    system = network.with_name("test.system")
    system.write_text(f'network n = "net.nnet"\nstate x = 10\nlet y = n({argument})[0]\n')
    ((step,),) = pn.simulate(system, steps=0, nnet_scaling=scaling, quiet=True).runs
    assert step["y"] == pytest.approx(output)


def test_a_system_whose_arguments_fit_both_is_refused(provenn, network):
    system = network.with_name("test.system")
    system.write_text('network n = "net.nnet"\nchoose x in 0 .. 9\nproperty p: always n(x)[0] < 0')
    assert "--no-nnet-scaling" in provenn.refuses("verify-system", system)
    provenn("verify-system", system, "--nnet-scaling", "--expect=holds")
    table = network.with_name("table.csv")
    table.write_text("system,property,expected\ntest.system,p,violated\n")
    provenn("batch", table, "--no-nnet-scaling")


@pytest.mark.parametrize(
    ("line", "text"),
    [(0, "7,3,9,2"), (2, "Not used any more"), (3, "0,0,0"), (4, "none"), (5, "0,0,0,0")],
)
def test_a_line_that_is_not_used_refuses_no_file(provenn, tmp_path, line, text):
    lines = [*HEADER[:5], "0,0", "1,1", *LAYER]
    lines[line] = text
    (tmp_path / "net.nnet").write_text("\n".join(lines))
    result = provenn.json("range", tmp_path / "net.nnet", specification(tmp_path, "(<= 1 X_0 2)"))
    assert result["ranges"][0]["upper"] == pytest.approx(2)


@pytest.mark.parametrize(
    "shape", [("batch", "time", 2), ("time", "batch", 2), ("time", 1, 2), (1, None, 2)]
)
def test_an_axis_takes_its_size_from_the_number_of_inputs(provenn, tmp_path, shape):
    total = single("ReduceSum", variable(*shape), keepdims=0)
    (tmp_path / "sum.onnx").write_bytes(total.SerializeToString())
    box = [f"(<= 0 X_{i} 1)" for i in range(6)]
    result = provenn.json("range", tmp_path / "sum.onnx", specification(tmp_path, *box, inputs=6))
    assert result["ranges"][0]["upper"] == pytest.approx(6)
    odd = specification(tmp_path, *box[:5], inputs=5)
    assert "the question has 5 inputs" in provenn.refuses("range", tmp_path / "sum.onnx", odd)


def test_axes_that_the_question_leaves_open_need_the_option(tmp_path):
    rows = pn.Network(single("ReduceSum", variable(1, "height", "width"), ints([2]))).load()
    box = pn.Specification(np.zeros((1, 2, 3)), 1, Y[1] <= 3)
    with pytest.raises(pn.InputError, match="--axes height=SIZE,width=SIZE"):
        pn.verify(rows, box)
    assert pn.verify(rows, box, axes={"height": 2}, proof=tmp_path / "proof")
    assert pn.check(tmp_path / "proof", rows, box, axes={"height": 2})
    with pytest.raises(pn.InputError, match="--axes width=SIZE"):
        pn.verify(rows, pn.Specification(0, 1, Y[0] <= 1), axes="height=2")
    assert not pn.verify(rows, pn.Specification(0, 1, Y[0] <= 1), axes="height=2,width=2")


def test_a_misspelt_axis_does_not_give_another_model():
    sums = pn.Network(single("ReduceSum", variable("rows", "width"), ints([1])))
    box = pn.Specification(np.zeros(6), 1, Y[0] <= 3)
    assert pn.verify(sums, box, axes="rows=2")
    with pytest.raises(pn.InputError, match="--axes names `row`"):
        pn.verify(sums, box, axes="row=2")


def test_a_system_that_starts_in_one_reading_and_goes_on_in_the_other_is_refused(provenn, network):
    system = network.with_name("test.system")
    system.write_text(
        'network n = "net.nnet"\nstate x = -0.25\nchoose s in 10 .. 20\nnext x = s\n'
        "property p: always[1..3] n(x)[0] > 0"
    )
    assert "both readings" in provenn.refuses("verify-system", system)
