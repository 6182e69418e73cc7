"""Runs the recorded programs on the model of the H100, and holds it against the real one."""

import json
import math
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from recordings import CYCLES, DURATION, Launch, Program, Suite
from sections import Section
from tools import HEDDLE, in_parallel, kept, model_version, run

CODES = ("sass", "heddle")
SHORTEST_NS = 8000
MEAN_ERROR = {"sass": 0.09, "heddle": 0.20}
WORST_ERROR, POLLING_ERROR, STALL_GAP, STALL_SHARE = 0.30, 0.03, 0.15, 0.85

GLOBAL = "l1tex__t_{}_pipe_lsu_mem_global_op_{}.sum"
COUNTS = {  # Each with its metrics and their tolerance.
    "Instructions": (["smsp__inst_executed.sum", "smsp__thread_inst_executed.sum"], 0.01),
    "Registers": (["launch__registers_per_thread"], 0.0),
    "Requests": ([GLOBAL.format("requests", op) for op in ("ld", "st")], 0.0),
    "Sectors": ([GLOBAL.format("sectors", op) for op in ("ld", "st")], 0.0),
}
STALL = re.compile(r"smsp__average_warps_issue_stalled_(\w+)_per_issue_active\.ratio")


def relative_error(ours: float, real: float) -> float:
    return 0 if ours == real else ours / real - 1 if real else math.inf


def stalls(launch: Launch) -> dict[str, float]:
    """A warp that is selected issues, so that state is no stall."""
    found = ((STALL.fullmatch(name), value) for name, value in launch.metrics.items())
    return {match[1]: value for match, value in found if match and match[1] != "selected"}


def top_stall(launch: Launch) -> str:
    return max(stalls(launch).items(), key=lambda stall: stall[1])[0]


@dataclass(frozen=True)
class Comparison:
    """One launch, on the card and with each kind of code on the model."""

    label: str
    real: Launch
    simulated: dict[str, Launch]
    polls: bool

    @property
    def is_long(self) -> bool:
        return self.real.metrics[DURATION] >= SHORTEST_NS

    def error(self, code: str, metric: str = CYCLES) -> float:
        return relative_error(self.simulated[code].metrics[metric], self.real.metrics[metric])

    def count_error(self, count: str) -> float:
        return max((self.error("sass", metric) for metric in COUNTS[count][0]), key=abs)

    def count_holds(self, count: str) -> bool:
        return abs(self.count_error(count)) <= (POLLING_ERROR if self.polls else COUNTS[count][1])

    def stall_holds(self) -> bool:
        real = stalls(self.real)
        ours = top_stall(self.simulated["sass"])
        return real.get(ours, 0) >= (1 - STALL_GAP) * max(real.values())


def prints_the_same(output: str, recorded: str) -> bool:
    """The number after a tilde depends on rounding or on the order of atomics."""
    ours, theirs = (re.split(r" ~ (\S+)", text) for text in (output, recorded))
    return ours[::2] == theirs[::2] and all(
        math.isclose(float(a), float(b), rel_tol=1e-4)
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


def simulate(program: Program, code: str, options: Sequence[str]) -> list[Launch]:
    command: list[str | Path] = [HEDDLE, "profile", "--code", code, *program.cache_control]
    executable = program.executable()

    def profile(report: Path) -> None:
        output = run([*command, *options, "--json", report, executable]).stdout
        if not prints_the_same(output, program.source.with_suffix(".out").read_text()):
            sys.exit(f"{output}validate: {program.name} printed this with --code {code}")

    report = kept(f"{program.name}.{code}", (model_version(), executable, options), profile)
    launches = json.loads(report.read_text())["launches"]
    if any(launch["code"] != code for launch in launches):
        sys.exit(f"validate: {program.name} was not timed with --code {code}")
    return [Launch(launch["kernel"], launch["metrics"]) for launch in launches]


def compare(
    suite: Suite, programs: Sequence[Program], codes: Sequence[str], options: Sequence[str]
) -> list[Comparison]:
    def launches_of(program: Program) -> list[Comparison]:
        real = suite.launches(program)
        ours = zip(*(simulate(program, code, options) for code in codes), strict=True)
        return [
            Comparison(
                program.name + f" {index}" * (len(real) > 1) + " (warm)" * program.is_warm,
                launch,
                dict(zip(codes, simulated, strict=True)),
                program.name in suite.polling,
            )
            for index, (launch, simulated) in enumerate(zip(real, ours, strict=True))
        ]

    return [launch for part in in_parallel(launches_of, programs) for launch in part]


def findings(launches: Sequence[Comparison]) -> Iterator[tuple[str, bool]]:
    """A sentence on each target, and whether it is met."""
    codes, long = launches[0].simulated, [launch for launch in launches if launch.is_long]
    for code in codes if long else ():
        average = mean(abs(launch.error(code)) for launch in long)
        worst, label = max((abs(launch.error(code)), launch.label) for launch in long)
        yield (
            f"Cycles with `--code {code}`, on the {len(long)} launches of {SHORTEST_NS // 1000} us "
            f"or more: the mean error is {average:.1%}, and the worst {worst:.1%} (`{label}`).",
            average <= MEAN_ERROR[code] and (code != "sass" or worst <= WORST_ERROR),
        )
    if "sass" not in codes:
        return
    for count, (_, tolerance) in COUNTS.items():
        right = sum(launch.count_holds(count) for launch in launches)
        target = f"within {tolerance:.0%}" if tolerance else "exact"
        yield f"{count} are {target} on {right} of {len(launches)}.", right == len(launches)
    right = sum(launch.stall_holds() for launch in launches)
    share = right / len(launches)
    yield f"The top stall agrees on {right} of {len(launches)} ({share:.0%}).", share >= STALL_SHARE


def cells(launch: Comparison) -> dict[str, str]:
    real = launch.real.metrics
    row = {"": launch.label, "us": f"{real[DURATION] / 1000:.1f}", "H100": f"{real[CYCLES]:.0f}"}
    for code in launch.simulated:
        row[code] = f"{launch.error(code):+.1%}"
    if "sass" in launch.simulated:
        for count in COUNTS:
            error = launch.count_error(count)
            row[count] = f"{error:+.2%}" if error else "="
        ours = "" if launch.stall_holds() else f", not {top_stall(launch.simulated['sass'])}"
        row["Top stall"] = top_stall(launch.real) + ours
    return row


def summary(suite: Suite, launches: Sequence[Comparison]) -> Section:
    rows = [cells(launch) for launch in launches]
    found = list(findings(launches))
    verdict = "\n".join(
        f"- {text}{'' if met else ' This misses the target.'}" for text, met in found
    )
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    return Section(suite.title, table, verdict, all(met for _, met in found))


def counters(launch: Comparison) -> Section:
    """Every recorded metric beside the model's, for finding a missing mechanism."""
    sides = (launch.real, *launch.simulated.values())
    rows = [
        [STALL.sub(r"stalled: \1", name), *(f"{s.metrics.get(name, 0):.10g}" for s in sides)]
        for name in launch.real.metrics
        if any(side.metrics.get(name) for side in sides)
    ]
    return Section(launch.label, [["", "H100", *launch.simulated], *rows], launch.real.kernel, True)
