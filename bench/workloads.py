"""Warp instructions a second over the workloads, for each of Heddle's commands."""

import csv
import json
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import geometric_mean

from running import BUILD, HEDDLE, WORKLOADS, build, run, select


def recorded_launches() -> dict[str, list[float]]:
    """The warp instructions of each workload's launches on a real H100."""
    counts = defaultdict(list)
    with open(WORKLOADS / "h100.csv", newline="") as table:
        for row in csv.DictReader(table):
            counts[row["program"]].append(float(row["smsp__inst_executed.sum"]))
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


def profile_seconds(gpu: str, source: Path, *options: str | Path) -> float | None:
    """None if the board lacks something that the program needs."""
    command = [HEDDLE, "profile", "--gpu", gpu, *options, source]
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True)
    return time.perf_counter() - start if result.returncode == 0 else None


def report_profiles(gpu: str, only: list[str], scratch: Path) -> None:
    """Kernel time is what timing the launches adds to a run. A first run fills the caches."""
    names = [source.stem for source in sorted(WORKLOADS.glob("*.cu")) if source.stem != "empty"]
    print(f"\n{'profile on ' + gpu:<20}{'kernel s':>11}{'M warp instructions/s':>24}")
    rates = []
    for name in select(names, only):
        source, report = WORKLOADS / f"{name}.cu", scratch / "profile.json"
        if profile_seconds(gpu, source, "--json", report) is None:
            print(f"{name:<20}{'does not run on this board':>35}", flush=True)
            continue
        timed, untimed = (
            profile_seconds(gpu, source),
            profile_seconds(gpu, source, "--launch-count=0"),
        )
        assert timed and untimed
        launches = json.loads(report.read_text())["launches"]
        count = sum(launch["metrics"]["smsp__inst_executed.sum"] for launch in launches)
        rates.append(count / (timed - untimed) / 1e6)
        print(f"{name:<20}{timed - untimed:>11.2f}{rates[-1]:>24.2f}", flush=True)
    if not rates:
        sys.exit(f"bench: no workload that matches {' or '.join(only)} runs on {gpu}")
    print(f"{'geometric mean':<31}{geometric_mean(rates):>24.2f}")
