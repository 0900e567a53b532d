"""What real exporters write: each model loads, and computes what its framework does."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from network_reader import Reader, flatten

DATA = Path(__file__).resolve().parents[1] / "data"
EXPORTS = sorted((DATA / "exports").glob("*.onnx"))
with (DATA / "everyday" / "expected.csv").open() as table:
    EVERYDAY = list(csv.DictReader(table))
WORKING = sorted({row["onnx"] for row in EVERYDAY if row["expected"] != "error"})
BROKEN = {row["onnx"]: row["must_mention"] for row in EVERYDAY if row["onnx"] not in WORKING}


@pytest.mark.parametrize("path", EXPORTS, ids=lambda path: path.stem)
def test_export(reader: Reader, path: Path) -> None:
    sample = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(reader.run(path, sample["inputs"]), sample["outputs"], atol=1e-5)


def test_a_label_is_left_out_with_a_warning(reader: Reader) -> None:
    description = reader.describe(DATA / "exports" / "sklearn_multiclass.onnx")
    assert description["outputs"] == [[1, 3]]
    [warning] = description["warnings"]
    assert all(word in warning for word in ("`output_label`", "Y_0", "`output_probability`"))


@pytest.mark.parametrize("name", [name for name in WORKING if ".onnx" in name])
def test_everyday(reader: Reader, name: str) -> None:
    reader.compare(DATA / "everyday" / name)


@pytest.mark.parametrize("name", BROKEN)
def test_everyday_errors(reader: Reader, name: str) -> None:
    path = DATA / "everyday" / name
    assert BROKEN[name].lower() in (path.name + reader.refusal(path)).lower()


def test_recurrent_exports(reader: Reader, shared: Path) -> None:
    paths = sorted((shared / "data/recurrent/exports").glob("*.onnx"))
    assert paths
    for path in paths:
        sample = json.loads(path.with_name(path.name.split(".")[0] + ".sample.json").read_text())
        inputs, outputs = sample["inputs"].values(), sample["outputs"].values()
        shapes = [word for each in inputs for word in ("--shape", str(each["shape"])[1:-1])]
        [result] = reader.run(path, [flatten(each["data"] for each in inputs)], *shapes)
        expected = flatten(each["data"] for each in outputs)
        np.testing.assert_allclose(result, expected, atol=1e-5, err_msg=path.name)


@pytest.mark.parametrize("folder", ["vnncomp", "closed-loop", "recurrent"])
def test_benchmark_models(reader: Reader, shared: Path, folder: str) -> None:
    paths = [
        *(shared / "data" / folder).rglob("*.onnx"),
        *(shared / "data" / folder).rglob("*.onnx.gz"),
    ]
    assert paths
    for path in sorted(paths):
        if not path.match("original/controller_5_20.onnx"):
            reader.compare(path, lowest=0.1, tolerance=1e-4)


def test_gemm_on_an_image(reader: Reader, shared: Path) -> None:
    # onnxruntime refuses this file. Its plain copy lacks only the first node, which subtracts 1.
    folder = shared / "data/closed-loop/arch-comp"
    x = np.array([30, 1.4, 30.1, 90, 2])
    result = reader.run(folder / "original/controller_5_20.onnx", [x])
    np.testing.assert_allclose(result, reader.run(folder / "onnx/controller_5_20.onnx", [x - 1]))
    np.testing.assert_allclose(result, [[-0.330]], atol=5e-4)
