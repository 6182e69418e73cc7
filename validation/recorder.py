"""Records a suite of programs on a real H100 with Nsight Compute: h100.csv and each NAME.out."""

import argparse
import csv
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from recordings import CYCLES, DURATION, LAUNCH_COLUMNS, SUITES, Program
from tools import in_parallel, run

Row = dict[str, str]

# These fit in one pass. Between several, ncu restores memory, which disturbs warm caches.
TIME_METRICS = (CYCLES, DURATION, "sm__cycles_active.avg")


def profile(program: Program, metrics: Sequence[str]) -> list[Row]:
    with tempfile.NamedTemporaryFile("r") as log:
        clocks = ("--clock-control", "none", *program.cache_control)
        form = ("--csv", "--page", "raw", "--print-units", "base", "--log-file", log.name)
        result = run(["ncu", *clocks, *form, "--metrics", ",".join(metrics), program.executable()])
        program.source.with_suffix(".out").write_text(result.stdout)
        _units, *rows = csv.DictReader(line for line in log if line.startswith('"'))
    return rows


def measure(program: Program, metrics: Sequence[str]) -> list[Row]:
    rows = profile(program, metrics)
    if program.is_warm:
        for row, times in zip(rows, profile(program, TIME_METRICS), strict=True):
            row.update({metric: times[metric] for metric in TIME_METRICS})
    return rows


def medians(name: str, runs: list[list[Row]], metrics: Sequence[str]) -> Iterator[list[str]]:
    for index, repeats in enumerate(zip(*runs, strict=True)):
        values = {m: [float(row[m].replace(",", "")) for row in repeats] for m in metrics}
        spread = (max(values[CYCLES]) - min(values[CYCLES])) / median(values[CYCLES])
        kernel = re.sub(r"^void |[<(].*", "", repeats[0]["Kernel Name"])
        shape = ("x".join(re.findall(r"\d+", repeats[0][k])) for k in ("Grid Size", "Block Size"))
        figures = (f"{median(values[metric]):.12g}" for metric in metrics)
        yield [name, str(index), kernel, *shape, f"{spread:.4f}", *figures]


def main() -> None:
    given, *own = SUITES
    suites = {suite.key: suite for suite in own}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("only", nargs="*", metavar="PROGRAM", help="keep the others' recordings")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of so many")
    options = parser.parse_args()
    suite = suites[options.suite]

    columns = given.recording.read_text().partition("\n")[0].split(",")
    metrics = columns[len(LAUNCH_COLUMNS) :]
    programs = {program.name: program for program in suite.programs()}
    if unknown := set(options.only) - set(programs):
        parser.error(f"{suite.key} has no program {' or '.join(unknown)}")
    chosen = [programs[name] for name in options.only or programs]
    in_parallel(Program.executable, chosen)

    old = suite.recording.read_text().splitlines()[1:] if suite.recording.exists() else []
    rows = [line.split(",") for line in old]
    runs: dict[str, list[list[Row]]] = defaultdict(list)
    for program in chosen * options.runs:
        print(program.name, flush=True)
        runs[program.name].append(measure(program, metrics))
        # Written each time, so that an interruption leaves what is finished.
        rows = [row for row in rows if row[0] != program.name]
        rows += medians(program.name, runs[program.name], metrics)
        rows.sort(key=lambda row: row[0])
        suite.recording.write_text("".join(",".join(row) + "\n" for row in [columns, *rows]))


main()
