"""Times Heddle beside the OpenCL CPU runtimes, then over the workloads, then its fixed costs."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
HEDDLE_RUN = (BUILD / "bin/heddle", "run")
WORKLOADS = ROOT / "tests/programs/workloads"
KERNEL_SETS = ("textbook", "varied", "applied")
PEERS = {"Intel": ROOT / ".deps/intel", "PoCL": ROOT / ".deps/pocl"}

Command = Sequence[str | Path]


def prepare(*command: str | Path) -> None:
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        sys.exit(result.stdout)


def build(*targets: str) -> None:
    prepare("cmake", "--build", BUILD, "--target", *targets)


def select(names: list[str], parts: list[str]) -> list[str]:
    return [name for name in names if any(part in name for part in parts)]


class Contender:
    """A process that runs the kernels on one runtime; see worker.cpp."""

    def __init__(self, name: str, command: Command, env: Mapping[str, str]) -> None:
        self.name = name
        self.process = subprocess.Popen(
            command,
            env={**os.environ, **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, request: str) -> str:
        assert self.process.stdout
        print(request, file=self.process.stdin, flush=True)
        answer: str = self.process.stdout.readline()
        if not answer:
            sys.exit(f"bench: {self.name} stopped at '{request}'")
        return answer.strip()


def start_contenders(with_peers: bool) -> list[Contender]:
    """Heddle comes first. Each has its own process, as each brings its own LLVM and threads."""
    worker = BUILD / "bench/bench_worker"
    contenders = [Contender("Heddle", [*HEDDLE_RUN, worker, "cuda"], {})]
    for name, home in PEERS.items() if with_peers else ():
        env = {"OCL_ICD_VENDORS": f"{home}/etc/OpenCL/vendors", "LD_LIBRARY_PATH": f"{home}/lib"}
        contenders.append(Contender(name, [worker, "opencl", ROOT / "bench/kernels"], env))
    return contenders


def time_kernel(name: str, contenders: list[Contender], rounds: int) -> list[float]:
    """Each contender's best time, over rounds in which they take turns."""
    for contender in contenders:
        contender.ask(f"load {name}")
    best = [float("inf")] * len(contenders)
    for _ in range(rounds):
        for index, contender in enumerate(contenders):
            time.sleep(0.02)  # The last one's threads stop spinning.
            best[index] = min(best[index], float(contender.ask("time")))
    return best


def disagreements(contenders: list[Contender], scratch: Path) -> list[str]:
    heddle, *peers = contenders
    heddle.ask(f"save {scratch}/outputs")
    counts = {peer.name: int(peer.ask(f"check {scratch}/outputs")) for peer in peers}
    return [f"{count} results differ from {name}'s" for name, count in counts.items() if count]


def report_kernels(
    group: str, names: list[str], contenders: list[Contender], rounds: int, scratch: Path
) -> bool:
    """Returns whether all results agree."""
    has_peers = len(contenders) > 1
    columns = [f"{contender.name} ms" for contender in contenders] + ["speed-up"] * has_peers
    print(f"\n{group + ' kernels':<20}" + "".join(f"{column:>11}" for column in columns))
    figures, agree = [], True
    for name in names:
        times = time_kernel(name, contenders, rounds)
        row = f"{name:<20}" + "".join(f"{1e3 * seconds:>11.2f}" for seconds in times)
        figures.append(min(times[1:]) / times[0] if has_peers else 1e3 * times[0])
        if has_peers:
            wrong = disagreements(contenders, scratch)
            agree &= not wrong
            row += f"{figures[-1]:>10.2f}x" + "".join(f"  WRONG: {text}" for text in wrong)
        print(row, flush=True)
    mean = f"{geometric_mean(figures):.2f}" + "x" * has_peers
    print(f"{'geometric mean':<20}{mean:>{11 * len(columns)}}")
    return agree


def compare_kernels(only: list[str], with_peers: bool, rounds: int, scratch: Path) -> bool:
    build("bench_worker")
    if with_peers:
        prepare(ROOT / "scripts/setup.sh", "peers")
    with ExitStack() as stack:
        contenders = start_contenders(with_peers)
        for contender in contenders:
            stack.enter_context(contender.process)
        if with_peers:
            versions = (f"{peer.name} {peer.ask('version')}" for peer in contenders[1:])
            print("Speed-ups are over the faster of", " and ".join(versions))
        agreed = []
        for group in KERNEL_SETS:
            names = contenders[0].ask(f"list {group}").split()
            if chosen := names if group in only else select(names, only):
                agreed.append(report_kernels(group, chosen, contenders, rounds, scratch))
        if not agreed:
            sys.exit(f"bench: no kernel matches {' or '.join(only)}")
        return all(agreed)


def run(
    program: Path, env: Mapping[str, str] = {}, command: Command = HEDDLE_RUN
) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(
        [*command, program], env={**os.environ, **env}, capture_output=True, text=True
    )
    if result.returncode != 0:
        sys.exit(f"{result.stderr}bench: {program.name} exited with {result.returncode}")
    return result


def report_workloads(subcommand: str, only: list[str], rounds: int) -> None:
    """The instruction counts are a real H100's. The first round fills the compile cache."""
    counts = defaultdict(list)
    with open(WORKLOADS / "h100.csv", newline="") as table:
        for row in csv.DictReader(table):
            counts[row["program"]].append(float(row["smsp__inst_executed.sum"]))
    names = [name for name in select(list(counts), only) if name != "empty"]
    if not names:
        sys.exit(f"bench: no workload matches {' or '.join(only)}")
    build(*(f"bench/workloads/{name}" for name in names))
    print(f"\n{'heddle ' + subcommand:<20}{'kernel ms':>11}{'M warp instructions/s':>24}")
    rates = []
    for name in names:
        launches = counts[name]
        program, command = BUILD / "bench/workloads" / name, (HEDDLE_RUN[0], subcommand)
        reports = [run(program, command=command).stderr for _ in range(1 + rounds)]
        timings = [report.removesuffix("heddle: 0 findings\n").split() for report in reports]
        if int(timings[0][-2]) != len(launches):
            sys.exit(f"bench: timed {timings[0][-2]} of the {len(launches)} launches of {name}")
        seconds = min(float(timing[-1]) for timing in timings[1:])
        rates.append(sum(launches) / seconds / 1e6)
        print(f"{name:<20}{1e3 * seconds:>11.2f}{rates[-1]:>24.0f}", flush=True)
    print(f"{'geometric mean':<31}{geometric_mean(rates):>24.0f}")


def profile_seconds(gpu: str, source: Path, *options: str | Path) -> float | None:
    """None if the board lacks something that the program needs."""
    command = [HEDDLE_RUN[0], "profile", "--gpu", gpu, *options, source]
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


def report_latencies(rounds: int) -> None:
    def whole_run(program: Path, env: Mapping[str, str]) -> float:
        start = time.perf_counter()
        run(program, env)
        return time.perf_counter() - start

    build("bench/latency", "bench/workloads/empty")
    print(f"\n{'latency':<40}{'microseconds':>15}")
    empty = BUILD / "bench/workloads/empty"
    for label, program, env in [
        ("heddle run empty, no cache", empty, {"CUDA_CACHE_DISABLE": "1"}),
        ("heddle run empty, warm cache", empty, {}),
        ("heddle run empty.cu, warm cache", WORKLOADS / "empty.cu", {}),
    ]:
        best = min(whole_run(program, env) for _ in range(1 + rounds))
        print(f"{label:<40}{1e6 * best:>15.0f}", flush=True)
    for line in run(BUILD / "bench/latency").stdout.splitlines():
        seconds, label = line.split(maxsplit=1)
        print(f"{label:<40}{1e6 * float(seconds):>15.2f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only",
        nargs="*",
        default=[*KERNEL_SETS, "workloads", "check", "profile", "latency"],
        metavar="NAME",
        help="textbook, varied, applied, workloads, check, profile, latency, "
        "part of a kernel's name, workloads/NAME, check/NAME or profile/NAME",
    )
    parser.add_argument("--heddle-only", action="store_true", help="no peers, and so no checks")
    parser.add_argument("--gpu", default="gtx480", help="the board of the profile rows")
    parser.add_argument("--rounds", type=int, default=5, help="how many to take the best of")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    workloads = [name.partition("/")[2] for name in options.only if name.startswith("workloads")]
    kernels = [
        name
        for name in options.only
        if not name.startswith(("workloads", "check", "profile", "latency"))
    ]

    print(f"{len(os.sched_getaffinity(0))} cores, best of {options.rounds} rounds", flush=True)
    with tempfile.TemporaryDirectory(prefix="heddle-bench-") as scratch:
        os.environ["CUDA_CACHE_PATH"] = scratch
        agree = not kernels or compare_kernels(
            kernels, not options.heddle_only, options.rounds, Path(scratch)
        )
        if workloads:
            report_workloads("run", workloads, options.rounds)
        if checks := [name.partition("/")[2] for name in options.only if name.startswith("check")]:
            report_workloads("check", checks, options.rounds)
        if profiles := [
            name.partition("/")[2] for name in options.only if name.startswith("profile")
        ]:
            report_profiles(options.gpu, profiles, Path(scratch))
        if "latency" in options.only:
            report_latencies(options.rounds)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
