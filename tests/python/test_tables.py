"""Nothing that stands in a table is dropped or guessed."""

import csv
import io
import json
import shutil
import subprocess

import pytest
from command_line import BRAKING, EXAMPLES


@pytest.fixture(autouse=True)
def examples(monkeypatch, tmp_path):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples"))


@pytest.fixture
def saved(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / "examples" / name).write_text(text)
        return name

    return write


def misspellings(word):
    swapped = word[1] + word[0] + word[2:]
    return {word[:-1], word[1:], swapped, word + "x", word[:2] + word[1:], f"my_{word}", "q" * 5}


def answers(run):
    return [(row["answer"], row["check"]) for row in csv.DictReader(io.StringIO(run.stdout))]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("network,specification,timeout,expected", "braking.nnet,coasts_when_far.vnnlib,0,unsat"),
        ("system,property,constants,networks", "parking.system,parks,gust=0.06,agent=parking.onnx"),
        (
            "model,property,property_file,interface,applicability_filter",
            "policy/shuttle.jani,from_depot,policy/safety.jani,policy/shuttle.jani2nnet,true",
        ),
    ],
)
def test_no_misspelt_column_changes_an_answer_silently(provenn, saved, header, row):
    def outcome(titles):
        command = [provenn.path, "batch", saved(f"{','.join(titles)}\n{row}\n")]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    titles = header.split(",")
    right = outcome(titles)
    assert right.returncode != 2, right.stderr
    for i, title in enumerate(titles):
        for wrong in misspellings(title):
            run = outcome([*titles[:i], wrong, *titles[i + 1 :]])
            is_refused = run.returncode == 2 and (wrong in run.stderr or "both" in run.stderr)
            assert is_refused or answers(run) == answers(right), wrong


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("system,property,constans\nparking.system,parks,gust=1", "did you mean `constants`"),
        ("network,spec,Timeout (min)\nbraking.nnet,monotonic.vnnlib,1", "`Timeout (min)`"),
        ("network,onnx,spec\nbraking.nnet,other.onnx,monotonic.vnnlib", "both give"),
        ("braking.nnet,monotonic.vnnlib,60,sat", "needs a header"),
        ("system,property\nparking.system,parks,gust=1", "no title"),
        ("network,spec,constants\nbraking.nnet,monotonic.vnnlib,a=1", "takes no `constants`"),
        ("network,spec,expected\nbraking.nnet,monotonic.vnnlib,hold", "not 'hold'"),
    ],
)
def test_a_cell_that_would_be_dropped_is_refused(provenn, saved, text, cause):
    assert cause in provenn("batch", saved(text), status=2).stderr


def test_the_tables_own_answers_are_checked(provenn, saved):
    row = "braking.nnet,coasts_when_far.vnnlib"
    table = saved(f"network,spec,expected,notes,#owner\n{row},sat,a,b\n{row},holds\n{row},\n")
    assert answers(provenn("batch", table, status=1)) == [
        ("sat", "right"),
        ("sat", "wrong"),
        ("sat", ""),
    ]


def test_no_row_vanishes_as_a_comment(provenn, saved):
    shutil.copy(BRAKING, "#1.nnet")
    rows = ["# plain words, and more", "#1.nnet,monotonic.vnnlib", "#braking.nnet,monotonic.vnnlib"]
    run = provenn("batch", saved("\n".join([*rows, "#SPILL!,monotonic.vnnlib"])), status=2)
    assert answers(run) == [("unsat", ""), ("error", "")]
    assert "line 3 starts with #" in run.stderr
    numbered = saved("#,network,spec\n#1,braking.nnet,coasts_when_far.vnnlib\n")
    assert answers(provenn("batch", numbered)) == [("sat", "")]
    points = saved("# measured, twice\nid,distance,speed\n#1,20,20\n#2,90,5\n")
    assert len(provenn("radius", BRAKING, "--point", points, "--json").stdout.splitlines()) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('"1,200",20\n5,5', "'1,200'"),
        ("1,200;20\n5;5", "'1,200'"),
        ("1.200;20,5\n5;5", "'1.200'"),
        ("X_0,X_1,lable\n20,20,0\n90,5,0", "did you mean `label`"),
        ("X_0,X_2\n20,20\n90,5", "gap"),
        ("X_0,X_1,label,class\n20,20,0,1\n90,5,0,1", "second label"),
    ],
)
def test_points_are_not_guessed(provenn, saved, text, cause):
    assert cause in provenn.refuses("radius", BRAKING, "--point", saved(text))


def test_a_decimal_comma_that_another_cell_makes_plain_is_read(provenn, saved):
    def radii(text):
        lines = provenn("radius", BRAKING, "--point", saved(text), "--json", "--threads=1").stdout
        return [json.loads(line)["radius"] for line in lines.splitlines()]

    assert radii("1,200;20,5\n0,125;5") == radii("1.2,20.5\n0.125,5")


@pytest.mark.parametrize(("labels", "name"), [(["--label=1,0"], "accuracy"), ([], "share")])
def test_only_points_with_labels_have_an_accuracy(provenn, saved, tmp_path, labels, name):
    command = ["radius", BRAKING, "--point", saved("20,20\n90,5"), "--at=1", *labels]
    text = provenn(*command, "--report", tmp_path / "page.html").stdout
    assert f"# certified {name} at 1: 2 of 2" in text
    assert ("accuracy" in (tmp_path / "page.html").read_text()) == bool(labels)
    assert json.loads(provenn(*command, "--json").stdout.splitlines()[-1])[f"certified_{name}"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "# x1,x0,label\n5,90,0\n20,20,0",
        "# x1 x0 label\n5 90 0\n20 20 0",
        "#group,x0,x1,label\n1,90,5,0\n0,20,20,0",
        "# The class is last\nid,x0,x1,label\n# 1,90,5,0\n2,20,20,0",
        'name,x0,x1,label\n#3 5" bolt,90,5,0\n# a "note\nb,20,20,0',
    ],
)
def test_no_header_or_point_vanishes_as_a_comment(provenn, saved, text):
    lines = provenn("radius", BRAKING, "--point", saved(text), "--at=1").stdout.splitlines()
    assert [line.split(",")[:3] for line in lines[1:-1]] == [
        ["0", "0", "holds"],
        ["1", "0", "violated"],
    ]
