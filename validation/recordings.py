"""The programs that were recorded on a real H100, and what Nsight Compute measured there."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from tools import ROOT, build

CYCLES, DURATION = "gpc__cycles_elapsed.max", "gpu__time_duration.sum"
# The columns of a recording that come before its metrics.
LAUNCH_COLUMNS = ("program", "launch", "kernel", "grid", "block", "cycles_spread")


@dataclass(frozen=True)
class Launch:
    kernel: str
    metrics: dict[str, float]


@dataclass(frozen=True)
class Program:
    """A line "// validate: warm" in its source asks for caches that are not flushed."""

    source: Path

    @property
    def name(self) -> str:
        return self.source.stem

    @property
    def is_warm(self) -> bool:
        return bool(re.search(r"^// validate: warm\b", self.source.read_text(), re.M))

    @property
    def cache_control(self) -> tuple[str, str]:
        return "--cache-control", "none" if self.is_warm else "all"

    def executable(self) -> Path:
        return build(self.source, "nvcc", "-O3", "-arch=sm_90", "-lineinfo")


@dataclass(frozen=True)
class Suite:
    """A folder of programs, with each one's output in NAME.out and all launches in h100.csv."""

    key: str
    title: str
    folder: Path
    polling: tuple[str, ...] = ()  # Programs whose counts depend on timing.

    @property
    def recording(self) -> Path:
        return self.folder / "h100.csv"

    def programs(self) -> list[Program]:
        return [Program(source) for source in sorted(self.folder.glob("*.cu"))]

    def launches(self, program: Program) -> list[Launch]:
        with self.recording.open() as table:
            rows = [row for row in csv.DictReader(table) if row["program"] == program.name]
        return [
            Launch(row["kernel"], {k: float(v) for k, v in row.items() if k not in LAUNCH_COLUMNS})
            for row in rows
        ]


SUITES = [
    Suite("workloads", "The workloads", ROOT / "tests/programs/workloads", ("cub_radix_sort",)),
    Suite("programs", "Our own programs", ROOT / "validation/programs"),
    Suite("held-back", "Held-back programs", ROOT / "validation/held_back"),
]
