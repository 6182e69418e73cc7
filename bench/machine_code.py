"""Kernel times from NVIDIA's machine code, beside those from its PTX."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean

from peers import KERNEL_SETS, Contender, disagreements, time_kernel
from running import BUILD, HEDDLE_RUN, Command, build, select
from workloads import built_workloads, kernel_seconds, recorded_launches

CODES = {"PTX": {"HEDDLE_CODE": "heddle"}, "SASS": {"HEDDLE_CODE": "sass"}}
Row = tuple[str, float, float]


def time_workloads(only: list[str], rounds: int) -> Iterator[Row]:
    """The two take turns. The first round fills the compile cache."""
    if not select(list(recorded_launches()), only):
        return
    for name in built_workloads(only):
        times = [[kernel_seconds(name, env) for env in CODES.values()] for _ in range(1 + rounds)]
        ptx, sass = map(min, zip(*times[1:], strict=True))
        yield name, ptx, sass


def time_kernels(only: list[str], rounds: int, scratch: Path) -> Iterator[Row]:
    build("bench_worker")
    command: Command = [*HEDDLE_RUN, BUILD / "bench/bench_worker", "cuda"]
    both = [Contender(code, command, env) for code, env in CODES.items()]
    with both[0].process, both[1].process:
        for group in KERNEL_SETS:
            for name in select(both[0].ask(f"list {group}").split(), only):
                ptx, sass = time_kernel(name, both, rounds)
                for wrong in disagreements(both, scratch):
                    sys.exit(f"bench: in {name}, {wrong}")
                yield name, ptx, sass


def report_ratios(title: str, rows: Iterable[Row]) -> None:
    ratios: list[float] = []
    for name, ptx, sass in rows:
        if not ratios:
            print(f"\n{title:<20}{'PTX ms':>11}{'SASS ms':>11}{'SASS / PTX':>13}")
        ratios.append(sass / ptx)
        print(f"{name:<20}{1e3 * ptx:>11.2f}{1e3 * sass:>11.2f}{ratios[-1]:>13.2f}", flush=True)
    if ratios:
        print(f"{'geometric mean':<42}{geometric_mean(ratios):>13.2f}")
        print(f"{'worst':<42}{max(ratios):>13.2f}")


def report_machine_code(only: list[str], rounds: int, scratch: Path) -> None:
    report_ratios("workloads", time_workloads(only, rounds))
    report_ratios("bench/kernels", time_kernels(only, rounds, scratch))
