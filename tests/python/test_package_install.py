"""The wheel, in a clean virtual environment. scripts/test-installs builds it from scratch."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import permutations
from pathlib import Path

import pytest
from command_line import BRAKING, EVERYDAY, HOLDS, ROOT

import provenn as pn


def run(*command, **settings):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(build, tmp_path_factory):
    """Runs a command in a folder of its own, with nothing of the checkout on any path."""
    cache = (build / "CMakeCache.txt").read_text()
    settings = dict(
        re.findall(
            r"^(CMAKE_(?:CXX_COMPILER|CXX_COMPILER_LAUNCHER|UNITY_BUILD)|ONNX_SCHEMA):\w+=(.*)",
            cache,
            re.M,
        )
    )
    if "ccache" not in settings.get("CMAKE_CXX_COMPILER_LAUNCHER", ""):
        pytest.skip("the build uses no ccache, so a wheel would take minutes; run scripts/test")

    folder = tmp_path_factory.mktemp("installed")
    # Beside the build folder, the compiler's commands are the same, and so are found in the cache.
    with tempfile.TemporaryDirectory(prefix="build-wheel-", dir=build.parent) as wheel_build:
        options = [f"build-dir={wheel_build}"]
        options += [f"cmake.define.{name}={value}" for name, value in settings.items()]
        run(
            *(sys.executable, "-m", "pip", "wheel", ROOT, "--no-deps", "--no-build-isolation"),
            *("--wheel-dir", folder, *(f"--config-settings={option}" for option in options)),
        )
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    pip = (sys.executable, "-m", "pip", "--python", folder / "venv/bin/python")
    run(*pip, "install", "--no-compile", *folder.glob("*.whl"), env=clean)
    return lambda *command: run(*command, cwd=folder, env={"PATH": str(folder / "venv/bin")})


def test_the_wheel_puts_both_programs_on_the_path(installed):
    assert installed("provenn", "verify", BRAKING, HOLDS, "--proof", "proof") == "unsat\n"
    assert installed("provenn-check", "proof", BRAKING, HOLDS) == "accepted\n"


def test_the_wheel_verifies_from_python(installed):
    program = """
import importlib.metadata, pathlib, sys, provenn
folder = pathlib.Path(provenn.__file__).parent
assert folder.is_relative_to(sys.prefix)
assert (folder / "py.typed").exists() and (folder / "training/bounds.py").exists()
assert provenn.__version__ == importlib.metadata.version("provenn")
print(provenn.verify(*sys.argv[1:], proof="proof").verdict, provenn.check("proof", *sys.argv[1:]))
"""
    printed = installed("python", "-c", program, BRAKING, HOLDS)
    assert printed == "holds Check(accepted=True, message='')\n"


def test_the_module_exports_nothing_but_its_entry_point():
    symbols = run("nm", "--dynamic", "--defined-only", "--just-symbols", pn._native.__file__)
    assert symbols.split() == ["PyInit__native"]


def test_the_stub_declares_what_the_module_has():
    stub = Path(pn._native.__file__).with_name("_native.pyi").read_text()
    declared = set(re.findall(r"^(?:def |class )?([a-zA-Z]\w*)[(:]", stub, re.M))
    assert declared == {name for name in dir(pn._native) if not name.startswith("_")}


def test_importing_is_light():
    program = "import sys, provenn; print({'torch', 'onnx', 'dask'} & set(sys.modules))"
    assert run(sys.executable, "-c", program) == "set()\n"


@pytest.mark.parametrize("others", [("onnx", "onnxruntime"), ("onnx", "onnxruntime", "torch")])
def test_it_imports_beside_others_in_any_order(others):
    if not all(map(importlib.util.find_spec, others)):
        pytest.skip("PyTorch is an optional extra, and is not installed")
    program = """
import sys, numpy
model = onnx.load(sys.argv[1])
onnx.checker.check_model(model)
session = onnxruntime.InferenceSession(model.SerializeToString())
(port,) = session.get_inputs()
point = numpy.ones([n if isinstance(n, int) else 1 for n in port.shape], "float32")
(outputs,) = session.run(None, {port.name: point})
assert provenn.verify(model, provenn.keeps_outputs(point, 0, outputs, 1e-4))
assert "torch" not in sys.modules or torch.ones(2) @ torch.ones(2) == 2
"""
    for order in permutations(["provenn", *others]):
        imports = f"import {', '.join(order)}"
        run(sys.executable, "-c", imports + program, EVERYDAY / "onnx/torch_mlp.onnx")


def test_a_library_that_the_build_lacks_is_named(tmp_path):
    command = ["cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja"]
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    done = subprocess.run([*command, *nowhere], capture_output=True, text=True, check=False)
    assert done.returncode != 0
    named = re.search(r"sudo apt-get install (.*)", done.stderr)[1].split()
    assert {"libmpfr-dev", "libonnx-dev", "libgmp-dev"} <= set(named)
    assert set(named) <= set((ROOT / "scripts/packages.sh").read_text().split())


def test_a_library_that_an_import_lacks_is_named(tmp_path):
    module = Path(pn._native.__file__)
    copy = tmp_path / "provenn"
    shutil.copytree(ROOT / "python/provenn", copy)
    (copy / module.name).write_bytes(module.read_bytes().replace(b"libmpfr.so.", b"libmpfr.no."))
    command = [sys.executable, "-c", "import provenn"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "system library libmpfr.no." in done.stderr
    assert "`sudo apt-get install libmpfr-dev`" in done.stderr
