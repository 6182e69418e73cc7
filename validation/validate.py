"""Runs published experiments on the timing model, and prints published beside simulated."""

import argparse
import itertools
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from published import TABLES, Setup, Table

HERE = Path(__file__).resolve().parent
HEDDLE = Path(os.environ.get("HEDDLE", HERE.parent / "build/bin/heddle"))
PROGRAMS = HEDDLE.parent.parent / "validation"
ACCURACY = HERE.parent / "docs/accuracy.md"
ROW_ERROR, MEAN_ERROR, ORDER_GAP = 0.10, 0.15, 1.15

Readings = Mapping[tuple[Setup, str], float]


def program_of(setup: Setup) -> Path:
    """It holds only PTX, which is assembled for each board as its driver would."""
    architecture = {"8800gtx": 10, "gtx280": 13, "c1060": 13}.get(setup.gpu, 20)
    return PROGRAMS / f"{setup.program}.compute_{architecture}"


def build(program: Path) -> None:
    source = HERE / f"{program.stem}.cu"
    changed = max(path.stat().st_mtime for path in (source, HERE / "experiment.h"))
    if not program.exists() or program.stat().st_mtime < changed:
        PROGRAMS.mkdir(exist_ok=True)
        subprocess.run(
            [HEDDLE, "cc", f"-arch={program.suffix[1:]}", source, "-o", program], check=True
        )


def measure(setup: Setup, names: list[str]) -> dict[tuple[Setup, str], float]:
    command: list[str | Path] = [
        HEDDLE,
        "profile",
        "--gpu",
        setup.gpu,
        *setup.options,
        program_of(setup),
        *names,
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0 or "untimed" in result.stderr:
        sys.exit(f"{result.stderr}validate: {setup.program} failed on {setup.gpu}")
    return {
        (setup, name): float(value) for name, value in map(str.split, result.stdout.splitlines())
    }


def measure_all(tables: Iterable[Table]) -> Readings:
    wanted: dict[Setup, list[str]] = defaultdict(list)
    for setup, name in dict.fromkeys(
        r for table in tables for row in table.rows for r in row.readings
    ):
        wanted[setup].append(name)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(build, set(map(program_of, wanted))))
        return {
            key: value
            for part in pool.map(measure, wanted, wanted.values())
            for key, value in part.items()
        }


def judge(table: Table, readings: Readings) -> tuple[str, bool]:
    """The table in Markdown, and whether it meets its target."""
    figures = [row.figure(*(readings[key] for key in row.readings)) for row in table.rows]
    pairs = list(zip(table.rows, figures, strict=True))
    errors = [figure / row.published - 1 for row, figure in pairs]
    if table.points:
        misses = [row.label for row, figure in pairs if abs(figure - row.published) > table.points]
        verdict = f"{len(pairs) - len(misses)} of {len(pairs)} are within {table.points} points."
    elif table.is_whole_kernels:
        misses = [
            f"{low.label} and {high.label} are in the wrong order"
            for (low, below), (high, above) in itertools.permutations(pairs, 2)
            if high.published > ORDER_GAP * low.published and above <= below
        ]
        error = mean(map(abs, errors))
        verdict = f"The mean error is {error:.1%}" + (
            "." if misses else ", and the order is right."
        )
        misses += [f"the mean is above {MEAN_ERROR:.0%}"] * (error > MEAN_ERROR)
    else:
        misses = [
            row.label
            for row, error in zip(table.rows, errors, strict=True)
            if abs(error) > ROW_ERROR
        ]
        verdict = f"{len(pairs) - len(misses)} of {len(pairs)} are within {ROW_ERROR:.0%}."
    if misses:
        verdict += f" Missed: {'; '.join(misses)}."

    width = max(len(row.label) for row in table.rows)
    lines = [f"### {table.title}", "", f"| {'':{width}} | Published | Simulated |   Error |"]
    lines.append(f"|-{'-' * width}-|----------:|----------:|--------:|")
    for (row, figure), error in zip(pairs, errors, strict=True):
        lines.append(
            f"| {row.label:{width}} | {row.published:9.4g} | {figure:9.4g} | {error:+7.1%} |"
        )
    return "\n".join([*lines, "", verdict, ""]), not misses or not table.has_target


def main() -> int:
    keys = [table.key for table in TABLES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="TABLE", help=f"the start of: {', '.join(keys)}")
    parser.add_argument("--write", action="store_true", help="put the tables in docs/accuracy.md")
    options = parser.parse_args()
    tables = [table for table in TABLES if table.key.startswith(tuple(options.only or [""]))]
    if not tables:
        parser.error(f"there is no table {' or '.join(options.only)}")

    readings = measure_all(tables)
    texts, passes = zip(*(judge(table, readings) for table in tables), strict=True)
    print("\n".join(texts), end="")
    if options.write:
        page = ACCURACY.read_text()
        for text in texts:
            heading = re.escape(text.partition("\n")[0])
            page, count = re.subn(
                rf"{heading}\n.*?\n(?=\n##|\Z)", text.replace("\\", r"\\"), page, flags=re.S
            )
            if count != 1:
                sys.exit(f"validate: {ACCURACY} lacks the heading {text.splitlines()[0]}")
        ACCURACY.write_text(page)
    return 0 if all(passes) else 1


sys.exit(main())
