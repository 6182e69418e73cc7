"""Warp instructions a second over the workloads, for each of Heddle's commands."""

import csv
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import geometric_mean

from running import BUILD, COLD, HEDDLE, WORKLOADS, build, cost_of, run, select


def recorded_launches(metric: str = "smsp__inst_executed.sum") -> dict[str, list[float]]:
    """A metric of each workload's launches on a real H100: by default, warp instructions."""
    counts = defaultdict(list)
    with open(WORKLOADS / "h100.csv", newline="") as table:
        for row in csv.DictReader(table):
            counts[row["program"]].append(float(row[metric]))
    del counts["empty"]
    return counts


def built_workloads(only: list[str]) -> list[str]:
    names = select(list(recorded_launches()), only)
    if not names:
        sys.exit(f"bench: no workload matches {' or '.join(only)}")
    build(*(f"bench/workloads/{name}" for name in names))
    return names


def kernel_seconds(name: str, env: Mapping[str, str] = {}, subcommand: str = "run") -> float:
    report = run(BUILD / "bench/workloads" / name, env, (HEDDLE, subcommand)).stderr
    *_, launches, seconds = report.removesuffix("heddle: 0 findings\n").split()
    if int(launches) != (recorded := len(recorded_launches()[name])):
        sys.exit(f"bench: timed {launches} of the {recorded} launches of {name}")
    return float(seconds)


def report_workloads(subcommand: str, only: list[str], rounds: int) -> None:
    """The first round fills the compile cache."""
    names = built_workloads(only)
    print(f"\n{'heddle ' + subcommand:<20}{'kernel ms':>11}{'M warp instructions/s':>24}")
    rates = []
    for name in names:
        seconds = min([kernel_seconds(name, {}, subcommand) for _ in range(1 + rounds)][1:])
        rates.append(sum(recorded_launches()[name]) / seconds / 1e6)
        print(f"{name:<20}{1e3 * seconds:>11.2f}{rates[-1]:>24.0f}", flush=True)
    print(f"{'geometric mean':<31}{geometric_mean(rates):>24.0f}")


def report_check_memory(only: list[str]) -> bool:
    """Whether each run, with its compiler, stays within 200 MB and 8 times what a kernel touches.

    What the H100 read from its DRAM in one launch is the least that the kernel can have touched.
    """
    reads = recorded_launches("dram__bytes_read.sum")
    touched = {name: max(launches) / 1e6 for name, launches in reads.items()}
    print(f"\n{'heddle check':<20}{'touched MB':>11}{'peak MB':>12}{'limit MB':>12}")
    fits = True
    for name in built_workloads(only):
        cost = cost_of("check", BUILD / "bench/workloads" / name, env=COLD)
        if cost is None:
            sys.exit(f"bench: {name} failed")
        peak, limit = cost.megabytes, 200 + 8 * touched[name]
        fits &= peak <= limit
        print(f"{name:<20}{touched[name]:>11.0f}{peak:>12.0f}{limit:>12.0f}", flush=True)
    return fits


def report_loops_by_hand(only: list[str], rounds: int) -> None:
    """For the slowest workloads, whose few instructions each do much."""
    names = select(["charge_deposit", "fir_half2", "wmma_gemm"], only)
    if not names:
        return
    build("by_hand")
    print(f"\n{'beside C++':<20}{'Heddle ms':>11}{'by hand ms':>12}{'ratio':>8}")
    for name in names:
        turns = [
            (
                kernel_seconds(name),
                float(subprocess.check_output([BUILD / "bench/by_hand", name]).split()[0]),
            )
            for _ in range(rounds)
        ]
        own, by_hand = map(min, zip(*turns, strict=True))
        print(f"{name:<20}{1e3 * own:>11.2f}{1e3 * by_hand:>12.2f}{own / by_hand:>7.2f}x")


def report_profiles(gpu: str, only: list[str], scratch: Path) -> None:
    """Each figure is what timing the launches adds to a run. A first run fills the caches."""
    names = [source.stem for source in sorted(WORKLOADS.glob("*.cu")) if source.stem != "empty"]
    print(f"\n{'profile on ' + gpu:<20}{'s':>8}{'cores':>8}{'MB':>8}{'M warp instructions/s':>24}")
    rates = []
    for name in select(names, only):
        source, report = WORKLOADS / f"{name}.cu", scratch / "profile.json"
        command = ("profile", "--gpu", gpu)
        if cost_of(*command, "--json", report, source) is None:
            print(f"{name:<20}{'does not run on this board':>48}", flush=True)
            continue
        timed, untimed = cost_of(*command, source), cost_of(*command, "--launch-count=0", source)
        assert timed and untimed
        seconds, cpu_seconds, megabytes = (a - b for a, b in zip(timed, untimed, strict=True))
        launches = json.loads(report.read_text())["launches"]
        count = sum(launch["metrics"]["smsp__inst_executed.sum"] for launch in launches)
        rates.append(count / seconds / 1e6)
        costs = f"{seconds:>8.2f}{cpu_seconds / seconds:>8.1f}{megabytes:>8.0f}"
        print(f"{name:<20}{costs}{rates[-1]:>24.2f}", flush=True)
    if not rates:
        sys.exit(f"bench: no workload that matches {' or '.join(only)} runs on {gpu}")
    print(f"{'geometric mean':<44}{geometric_mean(rates):>24.2f}")
