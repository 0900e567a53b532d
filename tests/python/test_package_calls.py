"""How a call behaves while it runs: threads, Ctrl-C, progress and limits."""

import ctypes
import ctypes.util
import json
import os
import pty
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from command_line import BRAKING, FAILS, HOLDS
from network_reader import model, node, variable, weights

import provenn as pn
from provenn import Y

TINY = pn.Specification(-1, 1, Y[0] < 0.001)


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    """A network minus a rescaled copy. That is zero, but only splitting each neuron shows it."""
    nodes = []
    for side in "ab":
        nodes += [
            node("MatMul", f"x {side}0", f"{side}1"),
            node("Relu", f"{side}1", f"{side}2"),
            node("MatMul", f"{side}2 middle", f"{side}3"),
            node("Relu", f"{side}3", f"{side}4"),
            node("MatMul", f"{side}4 {side}5", side),
        ]
    first, last = weights(30, 60), weights(60, 1)
    tensors = {"a0": first, "b0": 2 * first, "a5": last, "b5": last / 2, "middle": weights(60, 60)}
    network = model([*nodes, node("Sub", "a b", "y")], x=variable(1, 30), **tensors)
    file = tmp_path_factory.mktemp("endless") / "endless.onnx"
    file.write_bytes(network.SerializeToString())
    return file


def script(endless, *lines):
    start = f"""
import provenn, sys, threading
def ask(**options):
    must = provenn.Y[0] < 0.001
    return provenn.verify({str(endless)!r}, provenn.Specification(-1, 1, must), **options)
"""
    return [sys.executable, "-c", start + "\n".join(lines)]


def test_python_runs_on_during_a_call_and_may_cancel_it(endless):
    running, cancel = threading.Event(), threading.Event()
    options = {"cancel": cancel, "progress": lambda _: running.set(), "threads": 1, "timeout": 60}
    with ThreadPoolExecutor() as pool:
        long = pool.submit(pn.verify, endless, TINY, **options)
        assert running.wait(60)
        assert pn.verify(BRAKING, HOLDS).verdict == "holds"
        assert not long.done()
        cancel.set()
    assert (long.result().verdict, long.result().reason) == ("unknown", "interrupted")
    assert pn.verify(BRAKING, HOLDS, cancel=cancel).verdict == "unknown"


def test_threads_share_a_network():
    network = pn.Network(BRAKING)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda file: pn.verify(network, file), [HOLDS, FAILS] * 20)
    assert [result.verdict for result in results] == ["holds", "violated"] * 20


def test_progress_is_reported_in_the_callers_thread_and_may_raise(endless):
    seen = []

    def watch(progress):
        seen.append(progress)
        assert threading.current_thread() is threading.main_thread()
        if progress.nodes > 0 and len(seen) > 1:
            raise StopIteration

    threads = len(os.listdir("/proc/self/task"))  # noqa: PTH208
    with pytest.raises(StopIteration):
        pn.verify(endless, TINY, progress=watch, threads=1, timeout=60)
    assert seen[0].seconds < seen[-1].seconds and 0 <= seen[-1].proved < 1
    assert len(os.listdir("/proc/self/task")) <= threads + 1  # noqa: PTH208


def test_ctrl_c_raises_and_leaves_the_package_usable(endless):
    command = script(
        endless,
        # A shell's background job inherits an ignored SIGINT, which Python then leaves ignored.
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)",
        "try:",
        "    ask(timeout=60, progress=lambda progress: print('running', flush=True))",
        "except KeyboardInterrupt:",
        f"    print('then', provenn.verify({str(BRAKING)!r}, {str(HOLDS)!r}).verdict)",
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "running\n"
        process.send_signal(signal.SIGINT)
        assert process.stdout.read().endswith("then holds\n")


@pytest.mark.parametrize(("quiet", "terminal"), [(False, True), (True, True), (False, False)])
def test_only_a_terminal_gets_a_progress_line(endless, quiet, terminal):
    ours, theirs = pty.openpty() if terminal else os.pipe()
    command = script(endless, f"ask(timeout=0.6, threads=1, quiet={quiet})")
    subprocess.run(command, stderr=theirs, check=True)
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    if terminal and not quiet:
        assert b"% proved" in shown and shown.endswith(b" \rend")
    else:
        assert shown == b"end"


def test_python_may_exit_while_a_daemon_thread_verifies(endless):
    command = script(
        endless,
        "running = threading.Event()",
        "options = {'timeout': 600, 'progress': lambda _: running.set()}",
        "threading.Thread(target=ask, kwargs=options, daemon=True).start()",
        "running.wait()",
    )
    run = subprocess.run(command, capture_output=True, timeout=60, check=False)
    assert (run.returncode, run.stderr) == (0, b"")


def test_a_forked_worker_verifies_after_its_parent_did(endless):
    command = script(
        endless,
        "import multiprocessing",
        "def work(_): return ask(timeout=0.2, threads=2)",
        "work(0)",
        "with multiprocessing.get_context('fork').Pool(1) as pool:",
        "    print(pool.map(work, [0])[0].verdict)",
    )
    assert subprocess.check_output(command, text=True, timeout=60) == "timed-out\n"


def test_the_timeout_covers_reading(tmp_path):
    os.mkfifo(silent := tmp_path / "silent.onnx")
    assert pn.verify(silent, TINY, timeout=0.05).verdict == "timed-out"
    assert pn.output_range(silent, TINY, timeout=0.05).ranges == []
    assert pn.radius(silent, [0], timeout=0.05).radius == (None, None)


def test_the_callers_rounding_mode_does_not_reach_the_engine():
    def bounds():
        network = pn.Network(BRAKING)
        return pn.output_range(network, HOLDS, threads=1, precision=np.inf).to_json()

    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    towards_zero = 0xC00 if os.uname().machine == "x86_64" else 0xC00000
    assert libm.fesetround(towards_zero) == 0
    try:
        job = pn._native.output_range(
            pn._native.Options("output_range", {"threads": b"1"}),
            pn.Network(BRAKING)._native,
            pn._native.Specification.from_file(HOLDS),
            np.inf,
        )
    finally:
        libm.fesetround(0)
    assert json.loads(job.take_json())["ranges"] == json.loads(bounds())["ranges"]
