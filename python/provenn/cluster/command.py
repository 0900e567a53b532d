"""`provenn-cluster`: the commands `batch` and `verify`, on a Dask cluster."""

import argparse
import signal
import sys
from collections.abc import Sequence

from provenn import InputError

BAD_INPUT = 2
INTERRUPTED = 130


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="provenn-cluster",
        description="Runs ProveNN on a Dask cluster, by default a local one.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, operands, summary in (
        ("batch", "TABLE", "Verify the rows of a table side by side"),
        ("verify", "NETWORK SPEC", "Cut one hard query into parts, and verify those side by side"),
    ):
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            usage=f"provenn-cluster {name} {operands} [options]",
            epilog=f"All else is as in `provenn {name} --help`, but --threads is 1 by default.",
            allow_abbrev=False,
        )
        command.add_argument("--scheduler", metavar="ADDRESS", help="As in tcp://HOST:8786")
        command.add_argument(
            "--workers",
            metavar="N",
            type=int,
            help="Without a scheduler: how many tasks run at once (default: one for each core)",
        )
        if name == "verify":
            command.add_argument(
                "--patience",
                metavar="SECONDS",
                help="Cut the query after this long; each level gets twice as long (default: 1)",
            )
    return parser


def run(ours: argparse.Namespace, others: list[str]) -> int:
    from provenn.cluster._connection import connect
    from provenn.cluster._dispatcher import Dispatcher

    if getattr(ours, "patience", None) is not None:
        others.insert(0, f"--patience={ours.patience}")
    with connect(ours.scheduler, ours.workers) as client:
        if not client.nthreads() and not {"-q", "--quiet"} & set(others):
            print("The cluster has no workers yet; waiting for some.", file=sys.stderr)
        dispatcher = Dispatcher(client, [ours.command, *others])
        # The program knows how to stop: it saves its results, and says what was proved.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda caught, _: dispatcher.program.send_signal(caught))
        status = dispatcher.run()
    return status if status >= 0 else 128 - status


def main(arguments: Sequence[str] | None = None) -> int:
    ours, others = make_parser().parse_known_args(arguments)
    try:
        return run(ours, others)
    except (InputError, ConnectionError, ModuleNotFoundError) as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
