"""One run of one tool on one instance, and the figures that are made of many."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

NAME_WIDTH = 28
SLOW_SECONDS = 0.3


@dataclass(frozen=True)
class Record:
    benchmark: str
    row: int
    tool: str
    threads: int
    answer: str
    expected: str
    replays: str  # yes, no, or empty where nothing was replayed
    wall_seconds: float
    working_seconds: float  # A peer's is without its start-up and its exit. ProveNN's has both.
    cpu_seconds: float
    peak_megabytes: float

    @property
    def wrong(self) -> bool:
        contradicts = {self.answer, self.expected} == {"sat", "unsat"}
        return contradicts or self.replays == "no"

    @property
    def solved(self) -> bool:
        return self.answer in ("sat", "unsat") and not self.wrong


Pairs = list[tuple[Record, Record]]


def table(records: Sequence[Record]) -> Iterator[str]:
    yield (
        f"{'benchmark':{NAME_WIDTH}}{'tool':10}{'threads':>8}{'solved':>10}{'wrong':>6}"
        f"{'errors':>7}{'replayed':>9}{'CPU s':>10}{'wall s':>10}{'working s':>10}"
        f"{'median ms':>10}{'peak MB':>9}"
    )
    groups: dict[tuple[str, str, int], list[Record]] = {}
    for record in records:
        groups.setdefault((record.benchmark, record.tool, record.threads), []).append(record)
    for (benchmark, tool, threads), group in groups.items():
        solved = f"{sum(r.solved for r in group)}/{len(group)}"
        yield (
            f"{benchmark:{NAME_WIDTH}}{tool:10}{threads:8}{solved:>10}"
            f"{sum(r.wrong for r in group):6}{sum(r.answer == 'error' for r in group):7}"
            f"{sum(r.replays == 'yes' for r in group):9}"
            f"{sum(r.cpu_seconds for r in group):10.2f}{sum(r.wall_seconds for r in group):10.2f}"
            f"{sum(r.working_seconds for r in group):10.2f}"
            f"{1000 * statistics.median(r.wall_seconds for r in group):10.1f}"
            f"{max(r.peak_megabytes for r in group):9.0f}"
        )


def paired(records: Sequence[Record], threads: int, other: str, other_threads: int) -> Pairs:
    """ProveNN's record on `threads`, with the other run of the same instance."""
    by_run = {(r.benchmark, r.row, r.tool, r.threads): r for r in records}
    return [
        (record, partner)
        for record in records
        if (record.tool, record.threads) == ("provenn", threads)
        and (partner := by_run.get((record.benchmark, record.row, other, other_threads)))
    ]


def peer_ratio(records: Sequence[Record], peer: str, threads: int) -> Iterator[str]:
    pairs = paired(records, threads, peer, threads)
    both = [(ours, theirs) for ours, theirs in pairs if ours.solved and theirs.solved]
    ran = [(ours, theirs) for ours, theirs in pairs if "error" not in (ours.answer, theirs.answer)]
    for label, chosen in (("that both solved", both), ("that both ran, timeouts included", ran)):
        if not chosen:
            yield f"{peer}: there are no instances {label}"
            continue
        our_time = sum(ours.cpu_seconds for ours, _ in chosen)
        their_time = sum(theirs.cpu_seconds for _, theirs in chosen)
        yield (
            f"{peer} took {their_time / our_time:.1f}x the CPU time of provenn "
            f"({their_time:.2f} s against {our_time:.2f} s) on the {len(chosen)} instances {label}"
        )


def lead(pairs: Pairs) -> str:
    both = [(ours, theirs) for ours, theirs in pairs if ours.solved and theirs.solved]
    if not both:
        return "0"
    whole = statistics.geometric_mean(t.wall_seconds / o.wall_seconds for o, t in both)
    working = statistics.geometric_mean(t.working_seconds / o.working_seconds for o, t in both)
    return f"{len(both)}: {working:.1f}x ({whole:.0f}x)"


def leads(records: Sequence[Record], peers: list[str], threads: int) -> Iterator[str]:
    yield "Solved by both: ProveNN's lead by geometric mean, without (and with) the peer's start-up"
    yield " " * NAME_WIDTH + "".join(f"{peer:>24}" for peer in peers)
    for benchmark in [*dict.fromkeys(record.benchmark for record in records), "all"]:
        chosen = [record for record in records if benchmark in (record.benchmark, "all")]
        cells = (lead(paired(chosen, threads, peer, threads)) for peer in peers)
        yield f"{benchmark:{NAME_WIDTH}}" + "".join(f"{cell:>24}" for cell in cells)


def speed_up(records: Sequence[Record]) -> str:
    pairs = [(one, two) for one, two in paired(records, 1, "provenn", 2) if two.solved]
    if not pairs:
        return f"two threads: no solved instance takes over {SLOW_SECONDS} s"
    alone = sum(one.wall_seconds for one, _ in pairs)
    together = sum(two.wall_seconds for _, two in pairs)
    return (
        f"two threads give {alone / together:.2f}x ({alone:.2f} s against {together:.2f} s) "
        f"on the {len(pairs)} solved instances that take over {SLOW_SECONDS} s"
    )
