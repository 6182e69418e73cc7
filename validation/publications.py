"""Runs the published experiments on the model, and holds them against their targets."""

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import mean

from published import Setup, Table
from sections import Section
from tools import HEDDLE, ROOT, build, in_parallel, run

ROW_ERROR, MEAN_ERROR, ORDER_GAP = 0.10, 0.15, 1.15
VIRTUAL_ARCHITECTURES = {
    "8800gtx": 10,
    **dict.fromkeys(("gtx280", "c1060"), 13),
    **dict.fromkeys(("gtx980", "gtx1080", "v100"), 52),
    **dict.fromkeys(("t4", "a100", "rtx4090"), 75),
}

Readings = Mapping[tuple[Setup, str], float]


def target_of(setup: Setup) -> tuple[str, int]:
    """The program holds only PTX, which is assembled for each board as its driver would."""
    return setup.program, VIRTUAL_ARCHITECTURES.get(setup.gpu, 20)


def build_target(target: tuple[str, int]) -> Path:
    program, architecture = target
    source = ROOT / f"validation/microbench/{program}.cu"
    return build(source, HEDDLE, "cc", f"-arch=compute_{architecture}")


def measure(tables: Iterable[Table], options: Sequence[str]) -> Readings:
    wanted: dict[Setup, list[str]] = defaultdict(list)
    for setup, name in dict.fromkeys(
        reading for table in tables for row in table.rows for reading in row.readings
    ):
        wanted[setup].append(name)
    targets = sorted(set(map(target_of, wanted)))
    programs = dict(zip(targets, in_parallel(build_target, targets), strict=True))

    def read(setup: Setup) -> Readings:
        board = ("--gpu", setup.gpu, *setup.options, *options)
        result = run([HEDDLE, "profile", *board, programs[target_of(setup)], *wanted[setup]])
        if "untimed" in result.stderr:
            sys.exit(f"{result.stderr}validate: {setup.program} was not timed on {setup.gpu}")
        lines = map(str.split, result.stdout.splitlines())
        return {(setup, name): float(value) for name, value in lines}

    return {key: value for part in in_parallel(read, wanted) for key, value in part.items()}


def judge(table: Table, readings: Readings) -> Section:
    figures = [row.figure(*(readings[key] for key in row.readings)) for row in table.rows]
    pairs = list(zip(table.rows, figures, strict=True))
    errors = {row.label: figure / row.published - 1 for row, figure in pairs}
    if table.points:
        misses = [row.label for row, figure in pairs if abs(figure - row.published) > table.points]
        verdict = f"{len(pairs) - len(misses)} of {len(pairs)} are within {table.points} points."
    elif table.is_whole_kernels:
        misses = [
            f"{low.label} and {high.label} are in the wrong order"
            for (low, below), (high, above) in itertools.permutations(pairs, 2)
            if high.published > ORDER_GAP * low.published and above <= below
        ]
        error = mean(map(abs, errors.values()))
        verdict = f"The mean error is {error:.1%}{'' if misses else ', and the order is right'}."
        misses += [f"the mean is above {MEAN_ERROR:.0%}"] * (error > MEAN_ERROR)
    else:
        misses = [label for label, error in errors.items() if abs(error) > ROW_ERROR]
        verdict = f"{len(pairs) - len(misses)} of {len(pairs)} are within {ROW_ERROR:.0%}."
    if misses:
        verdict += f" Missed: {'; '.join(misses)}."

    rows = [("", "Published", "Simulated", "Error")] + [
        (row.label, f"{row.published:.4g}", f"{figure:.4g}", f"{errors[row.label]:+.1%}")
        for row, figure in pairs
    ]
    return Section(table.title, rows, verdict, not misses)


def sections(tables: Sequence[Table], options: Sequence[str]) -> list[Section]:
    readings = measure(tables, options)
    return [judge(table, readings) for table in tables]
