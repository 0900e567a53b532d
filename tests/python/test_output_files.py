"""No option that writes a file loses another, or leaves an old one to be taken for its own."""

import os
import shutil

import pytest
from command_line import BRAKING, EXAMPLES, FAILS, HOLDS

import provenn as pn

PARKS = ["verify-system", "parking.system", "--property=parks"]


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.chdir(copy := shutil.copytree(EXAMPLES, tmp_path / "examples"))
    return copy


@pytest.mark.parametrize(
    "command",
    [
        [*PARKS, "--write-milp"],
        [*PARKS, "--proof"],
        [*PARKS, "--report"],
        ["batch", "instances.csv", "--results"],
    ],
)
@pytest.mark.parametrize("victim", ["parking.system", "parking.onnx", "instances.csv", "link"])
def test_no_output_replaces_a_file_of_another_kind(provenn, folder, command, victim):
    (folder / "link").symlink_to("parking.onnx")
    before = (folder / victim).read_bytes()
    assert "left alone" in provenn.refuses(*command, victim)
    assert (folder / victim).read_bytes() == before


@pytest.mark.parametrize("name", ["program.lp", "program.mps"])
def test_a_program_replaces_an_earlier_one(provenn, folder, name):
    for _ in range(2):
        provenn(*PARKS, "--write-milp", name)
    assert "ProveNN, format 1" in (folder / name).read_text()


def test_two_outputs_are_two_files(provenn):
    assert "another option" in provenn.refuses(*PARKS, "--write-milp=out", "--proof=./out")
    with pytest.raises(pn.InputError, match="another option"):
        pn.verify_system("parking.system", "parks", write_milp="out", report="out")
    with pytest.raises(pn.InputError, match="left alone"):
        pn.verify_system("parking.system", "parks", write_milp="parking.system")


@pytest.mark.parametrize(
    ("question", "status"),
    [
        (["verify", BRAKING, FAILS], 0),
        (["verify", BRAKING, HOLDS, "--timeout=0"], 0),
        (["verify", BRAKING, "missing.vnnlib"], 2),
        (["verify-system", "missing.system"], 2),
        (["radius", BRAKING, "--point=20,20", "--at=30"], 0),
    ],
)
def test_a_proof_that_is_not_written_leaves_no_older_one(provenn, folder, question, status):
    provenn("verify", BRAKING, HOLDS, "--proof=the.proof")
    provenn(*question, "--proof=the.proof", status=status)
    assert not (folder / "the.proof").exists()


def test_nor_does_python(folder):
    assert pn.verify(BRAKING, HOLDS, proof="the.proof", report="page.html")
    assert (folder / "the.proof").exists()
    assert not pn.verify(BRAKING, FAILS, proof="the.proof")
    assert not (folder / "the.proof").exists()


def test_a_second_batch_on_the_same_results_is_refused(provenn, folder):
    os.mkfifo("slow.vnnlib")
    (folder / "slow.csv").write_text(f"{BRAKING},{HOLDS}\n{BRAKING},slow.vnnlib\n")
    with provenn.start("batch", "slow.csv", "--results=results.csv") as first:
        with (folder / "slow.vnnlib").open("w") as pipe:  # This returns once the row has begun.
            message = provenn.refuses("batch", "slow.csv", "--results=results.csv", "--restart")
            pipe.write(FAILS.read_text())
        first.communicate()
    assert "another run" in message and first.returncode == 0
    assert len((folder / "results.csv").read_text().splitlines()) == 3
