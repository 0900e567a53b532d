"""The .nnet reader: exact decimals, the header, and the ways in which such files get saved."""

import gzip
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from network_reader import Reader

# y = 2 relu(0.1 a + 0.2 b + 0.3) + 0.5 relu(-a + 0.001 b) - 0.7
TEXT = """// A comment
2,2,1,2,
2,2,1,
0,
-1,-inf,
3,10,
1,0.5,7,
2,0.1,3,
0.1,0.2,
-1,1e-3,
0.3,
0,
2,0.5,
-0.7,
"""
HEADER = "-1,-inf,\n3,10,\n1,0.5,7,\n2,0.1,3,\n"


def exact(reader: Reader, network: Any, a: str, b: str, *options: str) -> Any:
    return reader.run(network, [[a, b]], "--exact", *options)[0][0]


def test_decimals_are_exact(reader: Reader) -> None:
    assert exact(reader, TEXT, "1", "1") == "1/2"
    assert exact(reader, TEXT, "-10", "2") == "4301/1000"


def test_scaling_clips_and_normalises(reader: Reader) -> None:
    assert exact(reader, TEXT, "9", "3/5", "--nnet-scaling") == "17/2"
    assert exact(reader, TEXT, "-9", "-199/2", "--nnet-scaling") == "49/10"


def test_loose_header(reader: Reader) -> None:
    loose = TEXT.replace("2,2,1,2,", "2").replace(HEADER, "0\n" * 4)
    assert exact(reader, loose, "1", "1", "--nnet-scaling") == "1/2"
    assert reader.describe(loose)["neurons"] == {"Relu": 2}


SAVED_AS = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "tabs": TEXT.replace(",", "\t").encode(),
    "semicolons": TEXT.replace(",", "; ").encode(),
    "blank rows": TEXT.replace("\n", "\n\n,,\n").encode(),
    "remarks": TEXT.replace("\n", " # more\n").encode(),
    "no final newline": TEXT.rstrip(",\n").encode(),
    "spellings": TEXT.replace("0.1,0.2", '"+.1",2.E-1').encode(),
    "gzip": gzip.compress(TEXT.encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_ways_of_saving(reader: Reader, form: str) -> None:
    assert exact(reader, SAVED_AS[form], "1", "1") == "1/2"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.1,0.2,", "0.1,", ":9: each line of the weights of layer 1 should have 2"),
        ("0.1,0.2,", "0,1;0,2", "point, not a comma"),
        ("0.2,", "0.2x,", ":9: `0.2x`"),
        ("0.2,", "nan,", "NaN"),
        ("0.2,", "inf,", "infinite"),
        *(("0.2,", f"{number},", "range") for number in ("1e999", "1e-320", "0e99999")),
        ("-0.7,\n", "", "ends before the biases of layer 2"),
        ("-0.7,\n", "-0.7,\n1,\n", ":15: the last layer has ended"),
        ("\n2,2,1,\n", "\n2,2,\n", "the last layer has ended"),
        ("\n2,2,1,\n", "\n2,1e12,1,\n", "whole numbers"),
        ("\n2,2,1,\n", "\n2,100000000,1,\n", ":11:"),
        ("3,10,\n", "", "each line of the weights of layer 1"),
        ("0,\n-1,-inf,\n3,10,\n", "0,\n", "the cause may be earlier"),
        ("3,10,\n", "0\n", ":6: the input maxima should be 2 numbers"),
        ("3,10,\n", "-3,10,\n", "limits of input 0"),
        ("2,0.1,3,", "2,0,3,", "range of input 1 is zero"),
    ],
)
def test_refusals(reader: Reader, old: str, new: str, message: str) -> None:
    assert message in reader.refusal(TEXT.replace(old, new), "--nnet-scaling")


def forward(path: Path, x: Any) -> Any:
    lines = [line for line in path.read_text().splitlines() if not line.startswith("//")]
    rows = [line.replace(",", " ").split() for line in lines if line.strip()]
    sizes, rows = [int(size) for size in rows[1]], rows[7:]
    for size in sizes[1:]:
        x = np.array(rows[:size], float) @ x + np.ravel(np.array(rows[size : 2 * size], float))
        rows = rows[2 * size :]
        x = np.maximum(x, 0) if rows else x
    return x


def test_published_networks(reader: Reader, shared: Path) -> None:
    paths = sorted((shared / "data").rglob("*.nnet"))
    assert paths
    for path in paths:
        x = np.random.default_rng(0).uniform(-1, 1, reader.describe(path)["inputs"][0])
        [result] = reader.run(path, [x])
        np.testing.assert_allclose(result, forward(path, x), atol=1e-9, err_msg=str(path))
