"""Where the tests find the built programs, the built package and the optional third-party data."""

import os
import sys
from pathlib import Path

import pytest
from browser import chromium
from command_line import Program
from network_reader import Reader

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PROVENN_BUILD", ROOT / "build")).resolve()

# The tests, and the processes that they start, import the package from the build folder.
sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[0], os.getenv("PYTHONPATH")]))


@pytest.fixture(scope="session")
def build() -> Path:
    """The build folder: `build` in the checkout, or `PROVENN_BUILD`."""
    if not BUILD.is_dir():
        pytest.fail(f"{BUILD} does not exist; run scripts/test, or set PROVENN_BUILD")
    return BUILD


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


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        if started is None:
            pytest.skip("Chromium is not installed")
        yield started
