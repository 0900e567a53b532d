"""Where the tests find the built programs and the optional third-party data."""

import os
from pathlib import Path

import pytest
from command_line import Program
from network_reader import Reader

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def build() -> Path:
    """The build folder: `build` in the checkout, or `PROVENN_BUILD`."""
    folder = Path(os.environ.get("PROVENN_BUILD", ROOT / "build")).resolve()
    if not folder.is_dir():
        pytest.fail(f"{folder} does not exist; run scripts/test, or set PROVENN_BUILD")
    return folder


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder that holds `data`: `../shared` beside the checkout, or `PROVENN_SHARED`."""
    folder = Path(os.environ.get("PROVENN_SHARED", ROOT.parent / "shared")).resolve()
    if not (folder / "data").is_dir():
        pytest.skip(f"the third-party data is not in {folder}; set PROVENN_SHARED to use it")
    return folder


@pytest.fixture
def reader(build: Path, tmp_path: Path) -> Reader:
    """Reads and runs networks with the test program `evaluate`."""
    return Reader(build / "tests" / "evaluate", tmp_path)


@pytest.fixture(scope="session")
def provenn(build: Path) -> Program:
    return Program(build)
