"""`provenn batch`: comparing, resuming, and leaving the user's files alone."""

import csv
import gzip
import json
import os
import shutil
import signal

import pytest
from command_line import BRAKING, EVERYDAY, EXAMPLES, FAILS, HOLDS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for source, name in ((BRAKING, "net.nnet"), (HOLDS, "holds.vnnlib"), (FAILS, "fails.vnnlib")):
        shutil.copy(source, tmp_path / name)
    (tmp_path / "table.csv").write_text("net.nnet,holds.vnnlib,60\nnet.nnet,fails.vnnlib,60\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def column(text, name):
    return [row[name] for row in csv.DictReader(text.splitlines())]


def test_the_example_table_is_its_own_expected_table(provenn):
    table = EXAMPLES / "instances.csv"
    run = provenn("batch", table, "--expected", table)
    assert column(run.stdout, "answer") == ["unsat", "sat", "unsat"]
    assert column(run.stdout, "format") == ["1"] * 3
    assert "3 right, 0 wrong" in run.stderr


def test_bad_rows_do_not_stop_the_rest(provenn, folder):
    (folder / "packed.nnet.gz").write_bytes(gzip.compress(BRAKING.read_bytes()))
    rows = ["=absent(),holds.vnnlib,60", "net.nnet,holds.vnnlib,soon", "net.nnet"]
    rows += ["net.nnet,holds.vnnlib,0", "packed.nnet,holds.vnnlib"]
    (folder / "table.csv").write_text("\n".join(rows))
    run = provenn("batch", "table.csv", status=2)
    assert column(run.stdout, "answer") == ["error", "error", "error", "timed-out", "unsat"]
    assert column(run.stdout, "network")[0] == "'=absent()"
    assert "table.csv: line 2: the timeout" in run.stderr


@pytest.mark.parametrize(
    ("row", "check", "status"),
    [
        ("holds.vnnlib,60,unsat,", "right", 0),
        ("holds.vnnlib,60,sat,", "wrong", 1),
        ("holds.vnnlib,60,unknown,", "", 0),
        ("holds.vnnlib,0,unsat,", "unsolved", 1),
        ("holds.vnnlib,60,error,", "wrong", 1),
        ("absent.vnnlib,60,error,NO SUCH", "right", 0),
        ("absent.vnnlib,60,error,parenthesis", "wrong", 1),
    ],
)
def test_expected_answers(provenn, folder, row, check, status):
    (folder / "table.csv").write_text(f"onnx,vnnlib,timeout,expected,must_mention\nnet.nnet,{row}")
    run = provenn("batch", "table.csv", "--expected", "table.csv", status=status)
    assert column(run.stdout, "check") == [check]


def test_json_has_a_line_for_each_row(provenn):
    lines = provenn("batch", "table.csv", "--json").stdout.splitlines()
    holds, fails = map(json.loads, lines)
    assert (holds["specification"], holds["verdict"]) == ("holds.vnnlib", "holds")
    assert len(fails["counterexample"]["inputs"]) == 2


def test_an_interrupted_run_resumes(provenn, folder):
    (folder / "fails.vnnlib").unlink()
    os.mkfifo(silent := folder / "fails.vnnlib")
    with provenn.start("batch", "table.csv", "--results", "out.csv") as process, silent.open("w"):
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=600)
    assert process.returncode == 130
    assert column((folder / "out.csv").read_text(), "answer") == ["unsat"]

    silent.unlink()
    shutil.copy(FAILS, silent)
    run = provenn("batch", "table.csv", "--results", "out.csv")
    assert "1 reused" in run.stderr
    assert column(run.stdout, "answer") == ["unsat", "sat"]
    assert (folder / "out.csv").read_text() == run.stdout
    assert list(folder.glob("*.partial")) == []


def test_stale_rows_are_run_again(provenn, folder):
    command = ("batch", "table.csv", "--results", "out.csv")
    provenn(*command)
    assert "2 reused" in provenn(*command).stderr
    shutil.copy(FAILS, folder / "holds.vnnlib")
    run = provenn(*command)
    assert "1 reused" in run.stderr
    assert column(run.stdout, "answer") == ["sat", "sat"]
    assert column(provenn(*command, "--timeout", 0).stdout, "answer") == ["timed-out"] * 2


def test_stale_rows_are_not_lost(provenn, folder):
    command = ("batch", "table.csv", "--results", "out.csv")
    answers = provenn(*command).stdout
    provenn(*command)
    assert list(folder.glob("out.old*")) == []
    (folder / "net.nnet").unlink()
    assert "out.old1.csv keeps them" in provenn(*command, status=2).stderr
    assert (folder / "out.old1.csv").read_text() == answers


def test_changed_external_weights_make_a_row_stale(provenn, folder):
    for file in EVERYDAY.glob("*/torch_dynamo_external*"):
        shutil.copy(file, folder)
    (folder / "table.csv").write_text("torch_dynamo_external.onnx,torch_dynamo_external_a.vnnlib")
    command = ("batch", "table.csv", "--results", "out.csv")
    provenn(*command)
    assert "1 reused" in provenn(*command).stderr
    weights = folder / "torch_dynamo_external.onnx.data"
    weights.write_bytes(bytes(weights.stat().st_size))
    assert "reused" not in provenn(*command).stderr


def test_other_files_are_not_overwritten(provenn, folder):
    table = (folder / "table.csv").read_text()
    assert "left alone" in provenn.refuses("batch", "table.csv", "--results=table.csv", "--restart")
    assert (folder / "table.csv").read_text() == table

    results = provenn("batch", "table.csv", "--results", "out.csv").stdout
    (folder / "other.csv").write_text("net.nnet,holds.vnnlib")
    assert "--restart" in provenn.refuses("batch", "other.csv", "--results", "out.csv")
    assert (folder / "out.csv").read_text() == results
    (folder / "out.csv").chmod(0o600)
    provenn("batch", "other.csv", "--results", "out.csv", "--restart")
    assert (folder / "out.csv").stat().st_mode & 0o777 == 0o600
    assert column((folder / "out.csv").read_text(), "answer") == ["unsat"]


COUNTER = """const limit = 5
state x in 0 .. 1
next x = x + 1
property bounded: always[0..3] x <= limit
"""


def test_a_table_of_systems(provenn, folder):
    (folder / "counter.system").write_text(COUNTER)
    rows = ["System,Property,Constants,Networks,Expected", "counter.system,bounded,,,holds"]
    rows += ["counter.system,bounded,limit=3.5,,violated", "counter.system,bounded,limit,,error"]
    (folder / "table.csv").write_text("\r\n".join(rows))
    ask = ("batch", "table.csv", "--expected", "table.csv", "--results", "results.csv")
    run = provenn(*ask)
    assert column(run.stdout, "answer") == ["holds", "violated", "error"]
    assert column(run.stdout, "options")[1] == "constants: limit=3.5"
    assert "2 reused" in provenn(*ask).stderr

    (folder / "counter.system").write_text(COUNTER.replace("x + 1", "x + 2"))
    assert column(provenn(*ask, status=1).stdout, "check")[0] == "wrong"


def test_a_row_is_stale_once_a_network_that_its_system_names_changes(provenn, folder):
    system = 'network net = "net.nnet"\nstate x in 0 .. 1\nnext x = net([x, 20])[1]\n'
    (folder / "loop.system").write_text(system + "property small: always[0..1] x <= 100\n")
    (folder / "table.csv").write_text("loop.system,small\n")
    ask = ("batch", "table.csv", "--results", "results.csv")
    assert column(provenn(*ask).stdout, "answer") == ["holds"]
    (folder / "net.nnet").write_text(BRAKING.read_text().replace("1.0,0.9,", "100.0,0.9,"))
    assert column(provenn(*ask).stdout, "answer") == ["violated"]


def test_the_shared_table_of_policies(provenn, shared, folder):
    policies = shared / "data" / "policies"
    header, *rows = csv.reader((policies / "instances.csv").read_text().splitlines())
    chosen = [
        next(r for r in rows if r[5] == a and (a == "unsafe" or "_4_" in r[0]))
        for a in ("safe", "unsafe")
    ]
    with (folder / "table.csv").open("w", newline="") as file:
        located = [[*(policies / cell for cell in row[:3]), *row[3:]] for row in chosen]
        csv.writer(file).writerows([header, *located])
    run = provenn("batch", "table.csv", "--expected", "table.csv", "--timeout", "60")
    assert column(run.stdout, "answer") == ["holds", "violated"]


def test_a_row_is_stale_once_its_policys_network_changes(provenn, folder):
    shutil.copytree(EXAMPLES / "policy", folder, dirs_exist_ok=True)
    shutil.copy("shuttle.nnet", "other.nnet")
    interface = (folder / "shuttle.jani2nnet").read_text().replace("shuttle.nnet", "other.nnet")
    (folder / "interface.json").write_text(interface)
    rows = [
        "model,property,policy,properties",
        "shuttle.jani,from_depot,interface.json,safety.jani",
    ]
    (folder / "table.csv").write_text("\n".join(rows))
    ask = ("batch", "table.csv", "--results", "results.csv")
    assert column(provenn(*ask).stdout, "answer") == ["holds"]
    assert "1 reused" in provenn(*ask).stderr
    (folder / "other.nnet").write_text(
        (folder / "other.nnet").read_text().replace("\n2,0,\n", "\n0,0,\n")
    )
    assert column(provenn(*ask).stdout, "answer") == ["violated"]
