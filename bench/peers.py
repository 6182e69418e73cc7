"""Times kernels on Heddle beside their twins on the OpenCL CPU runtimes."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean

from running import BUILD, HEDDLE_RUN, ROOT, Command, build, prepare, select

KERNEL_SETS = ("textbook", "varied", "applied")
PEERS = {"Intel": ROOT / ".deps/intel", "PoCL": ROOT / ".deps/pocl"}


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
