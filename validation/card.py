"""Measures this machine's GPU, and writes a board file for it. The readings go in FILE.txt."""

import argparse
import re
from pathlib import Path

from board_file import BoardFile
from readings import Bench, Card
from tools import HEDDLE, run


def model_of(board: str | Path) -> Bench:
    architecture = re.findall(r"^architecture +(\w+)", run([HEDDLE, "gpus", board]).stdout, re.M)[0]
    return Bench(("nvcc", "-O3", f"-arch={architecture}"), (HEDDLE, "profile", "--gpu", board))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", metavar="FILE.toml", type=Path)
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--simulate", metavar="BOARD", help="measure the model of this board instead")
    how.add_argument("--only-readings", action="store_true", help="stop there; needs no Heddle")
    how.add_argument("--from-readings", action="store_true", help="go on from there; needs no GPU")
    options = parser.parse_args()
    if options.file.suffix != ".toml" or not options.file.parent.is_dir():
        parser.error(f"{options.file} must end in .toml, and be in a folder that exists")

    readings = options.file.with_suffix(".txt")
    if options.simulate:
        Card.measure(model_of(options.simulate)).save(readings)
    elif not options.from_readings:
        Card.measure(Bench(("nvcc", "-O3", "-arch=native"), repeats=9)).save(readings)
    elif not readings.is_file():
        parser.error(f"there is no file {readings}")
    if not options.only_readings:
        BoardFile(Card.load(readings), options.file).fit(model_of(options.file))


main()
