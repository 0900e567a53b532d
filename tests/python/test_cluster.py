"""`provenn-cluster` and `provenn.cluster`, with a real scheduler and two workers on loopback."""

import contextlib
import csv
import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import onnx
import psutil
import pytest
from command_line import BRAKING, EXAMPLES, FAILS, HOLDS
from distributed import Client
from hard_query import write_network, write_specification

import provenn as package
from provenn import cluster
from provenn.cluster._connection import connect

COMMAND = [sys.executable, "-m", "provenn.cluster"]


def wait_for(find):
    deadline = time.monotonic() + 120
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.workers = []
        self.scheduler = self.start_dask("scheduler", "--port=0", "--scheduler-file=address.json")
        self.address = wait_for(self.read_address)
        self.client = Client(self.address, set_as_default=False)

    def read_address(self):
        with contextlib.suppress(OSError, ValueError):
            return json.loads((self.folder / "address.json").read_text())["address"]

    def start_dask(self, *arguments):
        local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *local]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        return psutil.Popen(command, cwd=self.folder, env=environment)

    def fill(self):
        while len(self.workers) < 2:
            self.workers.append(
                self.start_dask("worker", self.address, "--nthreads=1", "--no-nanny")
            )
        self.client.wait_for_workers(2, timeout=120)

    def close(self):
        self.client.close()
        for process in (*self.workers, self.scheduler):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()

    def start(self, *arguments):
        command = [*COMMAND, *map(str, arguments), "--scheduler", self.address]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def searches(self):
        return [child for worker in self.workers for child in worker.children(recursive=True)]

    def catch_search(self):
        """A worker and its search, which is stopped, so it cannot end before the test acts."""
        for worker in self.workers:
            for search in worker.children():
                with contextlib.suppress(psutil.NoSuchProcess, OSError):
                    if "work" in search.cmdline()[1:2] and has_read_its_task(search):
                        search.suspend()
                        return worker, search

    def kill(self, worker):
        self.workers.remove(worker)
        worker.kill()
        worker.wait()


def has_read_its_task(process):
    """By then it has also asked to be killed with its worker."""
    return Path(f"/proc/{process.pid}/fdinfo/0").read_text().split()[:2] != ["pos:", "0"]


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    running = Cluster(tmp_path_factory.mktemp("cluster"))
    yield running
    running.close()


@pytest.fixture
def two(running_cluster):
    running_cluster.fill()
    yield running_cluster
    wait_for(lambda: not running_cluster.searches())  # Nothing may be left running.


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The workers have another working folder, so they cannot open a relative path."""
    monkeypatch.chdir(tmp_path)
    write_network(tmp_path / "hard.nnet", [5, *[24] * 4, 1])
    write_specification(tmp_path / "holds.vnnlib", 5, 1, "(>= Y_0 2.975)")
    write_specification(tmp_path / "fails.vnnlib", 5, 1, "(>= Y_0 2.972)")
    write_network(tmp_path / "endless.nnet", [8, *[50] * 8, 1])
    write_specification(tmp_path / "endless.vnnlib", 8, 1, "(>= Y_0 8)")
    return tmp_path


def rows_of(text):
    return [row | {"seconds": ""} for row in csv.DictReader(text.splitlines())]


def finish(process, status=0):
    stdout, stderr = process.communicate(timeout=300)
    assert process.returncode == status, stderr
    return stdout, stderr


@pytest.mark.parametrize("name", ["holds.vnnlib", "fails.vnnlib"])
def test_a_hard_query_has_the_answer_of_one_process(provenn, two, folder, name):
    result = cluster.verify("hard.nnet", name, scheduler=two.client, patience=0.01)
    assert result.verdict == provenn.json("verify", "hard.nnet", name)["verdict"]
    assert result.verdict == ("holds" if name == "holds.vnnlib" else "violated")
    if result.verdict == "holds":
        assert result.statistics["parts"] > 9  # Pieces were cut again.
    else:
        assert package.check(result, "hard.nnet", name)


def test_a_lost_workers_part_is_redone(two):
    run = two.start("verify", "hard.nnet", "holds.vnnlib", "--patience", 0.05, "--json")
    # The second worker has work only once the query is cut.
    wait_for(lambda: len(two.searches()) == 2)
    worker, search = wait_for(two.catch_search)
    assert run.poll() is None
    two.kill(worker)
    assert json.loads(finish(run)[0])["verdict"] == "holds"
    wait_for(lambda: has_ended(search))


def test_a_lost_workers_row_is_redone(provenn, two, folder):
    (folder / "table.csv").write_text("hard.nnet,holds.vnnlib\nhard.nnet,fails.vnnlib\n")
    run = two.start("batch", "table.csv")
    # A row's search is the child of the worker's child.
    worker = wait_for(lambda: next((w for w in two.workers if len(w.children(True)) == 2), None))
    two.kill(worker)
    assert rows_of(finish(run)[0]) == rows_of(provenn("batch", "table.csv", "--threads=1").stdout)


def test_a_counterexample_cancels_the_rest(two, folder):
    # Neither case can be cut again, so the first would run for ever.
    write_network(folder / "wide.nnet", [100, *[400] * 6, 1])
    write_specification(folder / "q.vnnlib", 100, 1, "(or (>= Y_0 30) (<= Y_0 -2))")
    result = cluster.verify("wide.nnet", "q.vnnlib", scheduler=two.address, patience=0.001)
    assert (result.verdict, result.statistics["parts"]) == ("violated", 3)
    wait_for(lambda: not two.searches())


def test_a_timeout_and_an_interruption_stop_the_workers(two):
    result = cluster.verify("endless.nnet", "endless.vnnlib", scheduler=two.client, timeout=0.5)
    assert result.verdict == "timed-out"
    wait_for(lambda: not two.searches())

    run = two.start("verify", "endless.nnet", "endless.vnnlib")
    wait_for(two.searches)
    run.send_signal(signal.SIGINT)
    assert finish(run)[0] == "unknown\n"


@pytest.fixture
def table(folder):
    """Every kind of row, with files that name other files, and bad rows between."""
    shutil.copytree(EXAMPLES, folder / "examples")
    (folder / "tables").mkdir()
    (folder / "packed.nnet.gz").write_bytes(gzip.compress(BRAKING.read_bytes()))
    model = onnx.load(EXAMPLES / "parking.onnx")
    external = {"save_as_external_data": True, "size_threshold": 0, "location": "weights.bin"}
    onnx.save(model, folder / "examples" / "parking.onnx", **external)
    assert (folder / "examples" / "weights.bin").stat().st_size > 0
    (folder / "broken.vnnlib").write_text("(assert")
    rows = [
        "model,property,timeout,property_file",
        f"../packed.nnet,{HOLDS}",
        "../examples/parking.system,no_overshoot",
        "absent.onnx,../holds.vnnlib",
        "../packed.nnet,../broken.vnnlib",
        "../packed.nnet,../examples/monotonic.vnnlib,soon",
        "../examples/policy/shuttle.jani,from_open_track,,../examples/policy/safety.jani",
        "../endless.nnet,../endless.vnnlib,0.1",
        "\"[('slow', '../packed.nnet')]\",../examples/monotonic.vnnlib",
    ]
    (folder / "tables" / "all.csv").write_text("\r\n".join(rows))
    return "tables/all.csv"


def test_a_table_has_the_results_of_one_process(provenn, two, folder, table):
    stdout, _ = finish(two.start("batch", table, "--results", "many.csv"), status=2)
    alone = provenn("batch", table, "--results", "one.csv", "--threads=1", status=2).stdout
    assert rows_of(stdout) == rows_of(alone) == rows_of((folder / "many.csv").read_text())
    answers = ["unsat", "violated", "error", "error", "error", "violated", "timed-out", "unsat"]
    assert [row["answer"] for row in rows_of(stdout)] == answers

    rows = cluster.batch(table, scheduler=two.client)
    assert rows[1].result.trace and rows[1].specification == "no_overshoot"
    assert rows[3].result is None and "../broken.vnnlib: line 1" in rows[3].error


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda s: s.name)
def test_an_interrupted_table_keeps_its_rows(provenn, two, folder, ending):
    (folder / "table.csv").write_text(f"endless.nnet,endless.vnnlib\n{BRAKING},{HOLDS}\n")
    results = folder / "results.csv"
    run = two.start("batch", "table.csv", "--results", results)
    wait_for(lambda: results.exists() and "unsat" in results.read_text())
    run.send_signal(ending)
    stdout, stderr = finish(run, 130 if ending == signal.SIGINT else -ending)
    assert [row["row"] for row in rows_of(stdout)] == ["2"]
    assert "Run the same command again" in stderr

    (folder / "table.csv").write_text(f"{BRAKING},{FAILS}\n{BRAKING},{HOLDS}\n")
    assert "1 reused" in provenn("batch", "table.csv", "--results", results, "--threads=1").stderr


def test_models_in_memory_and_bad_input(two):
    near = package.Specification([0, 10], [10, 40], must=package.Y[1] > package.Y[0])
    assert cluster.verify(BRAKING.read_bytes(), near, scheduler=two.client).verdict == "holds"
    for arguments, options, cause in (
        ((BRAKING, "holds.vnnlib"), {}, "^holds.vnnlib: it declares 5 inputs"),
        (("absent.onnx", HOLDS), {}, "^absent.onnx: "),
        ((BRAKING, HOLDS), {"proof": "proof"}, "writes no proof"),
        ((BRAKING, HOLDS), {"patience": 0}, "the patience must be"),
        ((BRAKING, HOLDS), {"workers": 2}, "for a local cluster"),
    ):
        with pytest.raises(package.InputError, match=cause):
            cluster.verify(*arguments, scheduler=two.client, **options)


def test_the_default_cluster_opens_no_port():
    command = [*COMMAND, "verify", "endless.nnet", "endless.vnnlib", "--workers=1", "--quiet"]
    run = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: len(run.children()) == 2)
    ports = [end for process in (run, *run.children()) for end in process.net_connections("inet")]
    named = [end for end in run.net_connections("unix") if end.laddr]
    run.terminate()
    assert finish(run) == ("unknown\n", "")
    assert ports + named == []


def test_no_other_process_can_join_the_default_cluster(monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "0.5s")
    join = (
        "import sys\nfrom provenn.cluster._connection import connect\n"
        "with connect(None, 1), connect(sys.argv[1], None): pass"
    )
    with connect(None, 1) as client:
        addresses = [client.scheduler.address, *client.nthreads()]
        assert [address.partition(":")[0] for address in addresses] == ["inproc", "inproc"]
        for address in addresses:
            command = [sys.executable, "-c", join, address]
            run = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
            assert run.returncode != 0
            assert "does not match host" in run.stderr
        assert cluster.verify(BRAKING, HOLDS, scheduler=client).verdict == "holds"


def test_the_loss_of_the_scheduler_is_an_error(tmp_path):
    (tmp_path / "table.csv").write_text(f"{BRAKING},{HOLDS}\n")
    lone = Cluster(tmp_path)
    try:
        run = lone.start("batch", "table.csv")
        assert "no workers yet" in run.stderr.readline()
    finally:
        lone.close()
    assert "scheduler was lost" in finish(run, status=2)[1]
