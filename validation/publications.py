"""Runs the published experiments on the model, and holds them against their targets."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import mean

from published import Setup, Table
from readings import Bench
from sections import Section
from tools import HEDDLE, Command, in_parallel

ROW_ERROR, MEAN_ERROR, ORDER_GAP = 0.10, 0.15, 1.15
VIRTUAL_ARCHITECTURES = {
    "8800gtx": 10,
    **dict.fromkeys(("gtx280", "c1060"), 13),
    **dict.fromkeys(("gtx980", "gtx1080", "v100"), 52),
    **dict.fromkeys(("t4", "a100", "rtx4090"), 75),
    "h100": 90,
}

Figures = Mapping[tuple[Setup, str], float]


def bench_of(setup: Setup, options: Sequence[str]) -> Bench:
    """The program holds only PTX, which is assembled for each board as its driver would."""
    architecture = f"-arch=compute_{VIRTUAL_ARCHITECTURES.get(setup.gpu, 20)}"
    launcher: Command = (HEDDLE, "profile", "--gpu", setup.gpu, *setup.options, *options)
    return Bench((HEDDLE, "cc", architecture, "-lcuda"), launcher)


def measure(tables: Iterable[Table], options: Sequence[str]) -> Figures:
    wanted: dict[Setup, list[str]] = defaultdict(list)
    for setup, name in (r for table in tables for row in table.rows for r in row.readings):
        wanted[setup].append(name)

    def read(setup: Setup) -> Figures:
        names = {name: f"{setup.program} {name}" for name in wanted[setup]}
        readings = bench_of(setup, options).take(names.values())
        return {(setup, name): readings[whole] for name, whole in names.items()}

    return {key: value for part in in_parallel(read, wanted) for key, value in part.items()}


def judge(table: Table, readings: Figures) -> Section:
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

    rows = [("", table.source, "Simulated", "Error")] + [
        (row.label, f"{row.published:.4g}", f"{figure:.4g}", f"{errors[row.label]:+.1%}")
        for row, figure in pairs
    ]
    return Section(table.title, rows, verdict, not misses)


def sections(tables: Sequence[Table], options: Sequence[str]) -> list[Section]:
    readings = measure(tables, options)
    return [judge(table, readings) for table in tables]
