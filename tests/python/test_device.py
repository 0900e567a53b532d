"""`--device` on a machine whose GPUs are hidden. tests/unit compares a GPU with the processor."""

import pytest
from command_line import BRAKING, EXAMPLES, FAILS, HOLDS

import provenn as package


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_no_gpu_is_needed_or_missed(provenn, device):
    for specification, verdict in ((HOLDS, "holds"), (FAILS, "violated")):
        result = provenn.json("verify", BRAKING, specification, "--device", device)
        assert (result["verdict"], result["warnings"]) == (verdict, [])


@pytest.mark.parametrize(
    "question",
    [
        ("verify", BRAKING, HOLDS),
        ("radius", BRAKING, "--point", "20,20"),
        ("range", BRAKING, HOLDS),
    ],
)
def test_insisting_on_a_missing_gpu_is_an_error(provenn, question):
    assert "the device cuda cannot be used: " in provenn.refuses(*question, "--device", "cuda")


def test_python_takes_the_same_option():
    assert package.verify(BRAKING, HOLDS, device="cpu").verdict == "holds"
    with pytest.raises(package.InputError, match="one of auto, cpu, cuda"):
        package.verify(BRAKING, HOLDS, device="gpu")


def test_a_batch_resumes_on_another_device(provenn, tmp_path):
    command = ("batch", EXAMPLES / "instances.csv", "--results", tmp_path / "out.csv")
    provenn(*command)
    assert "3 reused" in provenn(*command, "--device", "cpu").stderr
