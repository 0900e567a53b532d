"""What a report says in the user's words: classes, two runs, and the files' hashes."""

import hashlib

import numpy as np
import pytest
from command_line import BRAKING, EXAMPLES, FAILS
from test_questions import QUICKLY, Net

import provenn as pn

MARKUP = "<b id=x>&amp;'{}<script>throw 1"


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_class_that_changes_is_named(browser, page, sign):
    weights = np.zeros((64, 10))
    weights[:, 6] = sign
    net, image = Net([(weights, sign * np.eye(10)[0])]).model, np.zeros(64)
    keeps = pn.keeps_class(image, 0.1, 0, lowest_wins=sign < 0)
    pn.radius(net, image, lowest_wins=sign < 0, report=page, **QUICKLY)
    assert "Class 0 became 6" in browser.open(page).text(".verdict")
    pn.verify(net, keeps, report=page, **QUICKLY)
    assert "Class 0 became 6" in browser.open(page).text(".verdict")
    assert ("lowest score" in browser.text(".verdict")) == (sign < 0)
    for content in (net.SerializeToString(), keeps.to_vnnlib(net).encode()):
        assert sha256(content) in browser.text("footer")

    pn.verify(net, pn.keeps_class(image, 0.1, 3, lowest_wins=sign < 0), report=page, **QUICKLY)
    assert "became" not in browser.open(page).text(".verdict")  # It never was class 3.


def test_two_runs_stand_side_by_side(browser, page):
    net = Net([([[0, 0], [0, 2], [0, 1]], [2.5, 0])])
    domain = pn.Domain(0, 1, whole=1, names=["income", MARKUP, "debt"])
    first, second = pn.fair(net.model, domain, 1, report=page, **QUICKLY).counterexample.runs
    said = browser.open(page).text(".verdict")
    assert "Class 0 became 1" in said and f"{MARKUP} goes from 0 to 1" in said
    assert f"differ only in {MARKUP} have the same class" in browser.text()
    cells = np.reshape(browser.texts("td"), (5, 4))
    assert list(cells[:3, 0]) == ["income", MARKUP, "debt"]
    shown = cells[:, 1:3].astype(float).T
    assert shown == pytest.approx(np.array([np.r_[first], np.r_[second]]), rel=1e-5)
    assert list(cells[:, 3]) == ["", "+1", "", "", "+2"] and len(browser.texts(".changed")) == 2


def test_plain_vnnlib_has_two_runs_too(provenn, browser, page, tmp_path):
    asked = pn.monotone(BRAKING, ([0, 0], [100, 40]), 0, output=1, **QUICKLY)
    (tmp_path / "pair.vnnlib").write_text(asked.to_vnnlib())
    provenn("verify", BRAKING, tmp_path / "pair.vnnlib", "--report", page)
    assert "From the first run to the second" in browser.open(page).text(".verdict")
    assert browser.texts("th")[:4] == ["input", "first run", "second run", "difference"]


def test_a_lipschitz_bracket_is_drawn(browser, page):
    pn.lipschitz(Net([([[3], [-4]], [0])]).model, (0, 1), norm=2, report=page, **QUICKLY)
    chart = browser.open(page).charts()["The bracket on the constant"]
    assert chart.boxes("safe")[0, 0] == pytest.approx(5, abs=0.05)
    assert "their Euclidean distance" in browser.text() and "never" not in browser.text()


SYSTEM, TABLE = EXAMPLES / "parking.system", EXAMPLES / "instances.csv"
SHUTTLE, SAFETY = EXAMPLES / "policy/shuttle.jani", EXAMPLES / "policy/safety.jani"


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        (["range", BRAKING, FAILS], [BRAKING, FAILS]),
        (["radius", BRAKING, "--point", "points.csv"], [BRAKING]),
        (["verify-system", SYSTEM, "--timeout", "0"], [SYSTEM]),
        (["verify-policy", SHUTTLE, "--properties", SAFETY], [SHUTTLE, SAFETY]),
        (["batch", TABLE], [TABLE, BRAKING, FAILS]),
    ],
    ids=lambda each: str(each[0]).rpartition("/")[2],
)
def test_every_kind_of_page_has_the_hashes(provenn, page, monkeypatch, arguments, files):
    monkeypatch.chdir(page.parent)
    (page.parent / "points.csv").write_text("20,20\n80,10\n")
    provenn(*arguments, "--report", page)
    body, footer = page.read_text().split("<footer>")
    assert sha256(files[0].read_bytes()) in footer
    assert all(sha256(file.read_bytes()) in body + footer for file in files)
