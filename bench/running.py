"""How the benchmarks build and run things."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
HEDDLE = BUILD / "bin/heddle"
HEDDLE_RUN = (HEDDLE, "run")
WORKLOADS = ROOT / "tests/programs/workloads"
COLD = {"CUDA_CACHE_DISABLE": "1"}

Command = Sequence[str | Path]


def prepare(*command: str | Path) -> None:
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        sys.exit(result.stdout)


def build(*targets: str) -> None:
    prepare("cmake", "--build", BUILD, "--target", *targets)


def select(names: list[str], parts: list[str]) -> list[str]:
    return [name for name in names if any(part in name for part in parts)]


def run(
    program: Path, env: Mapping[str, str] = {}, command: Command = HEDDLE_RUN
) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(
        [*command, program], env={**os.environ, **env}, capture_output=True, text=True
    )
    if result.returncode != 0:
        sys.exit(f"{result.stderr}bench: {program.name} exited with {result.returncode}")
    return result


def whole_run(program: Path, env: Mapping[str, str] = {}, command: Command = HEDDLE_RUN) -> float:
    start = time.perf_counter()
    run(program, env, command)
    return time.perf_counter() - start


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # The most that any one process of the run held.


def cost_of(*words: str | Path, env: Mapping[str, str] = {}) -> Cost | None:
    """Of a command of Heddle's. None if it fails, as when a board lacks what the program needs."""
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    with subprocess.Popen(
        [HEDDLE, *words], env={**os.environ, **env}, stdout=quiet, stderr=quiet
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    cost = Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
    return cost if status == 0 else None
