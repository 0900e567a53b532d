"""Every case of tests/data/everyday, through the command line."""

import csv

import pytest
from command_line import EVERYDAY
from replay import replays

ROWS = list(csv.DictReader((EVERYDAY / "expected.csv").read_text().splitlines()))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['onnx']}-{row['vnnlib']}")
def test_case(provenn, row):
    network, specification = EVERYDAY / row["onnx"], EVERYDAY / row["vnnlib"]
    question = ("verify", network, specification, "--timeout", 60)
    if row["expected"] == "error":
        message = provenn.refuses(*question).replace(str(EVERYDAY), "")
        assert row["must_mention"].lower() in message.lower()
        return
    answer, _, counterexample = provenn(*question).stdout.partition("\n")
    assert answer == row["expected"]
    if answer == "sat":
        assert replays({"": network}, specification, counterexample)
    else:
        assert counterexample == ""
