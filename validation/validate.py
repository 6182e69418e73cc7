"""Holds the timing model against a real H100's recordings, and against published figures."""

import argparse
import sys

import loop
import plot
import publications
import published
import silicon
from recordings import SUITES
from sections import Section, update_page
from tools import ROOT

GROUPS = {"card": loop.TABLES, "published": published.TABLES}


def parse_options() -> argparse.Namespace:
    keys = [suite.key for suite in SUITES] + [t.key for tables in GROUPS.values() for t in tables]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only",
        nargs="*",
        metavar="NAME",
        help=f"h100, published, a recorded program, or the start of: {', '.join(keys)}",
    )
    parser.add_argument("--code", choices=silicon.CODES, help="time only this code on the H100")
    parser.add_argument("--counters", action="store_true", help="show all of each launch's metrics")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a board's setting"
    )
    parser.add_argument("--write", action="store_true", help="put the results in docs/accuracy.md")
    options = parser.parse_args()

    programs = {program.name for suite in SUITES for program in suite.programs()}
    is_partial = options.code or options.set or options.counters or programs & set(options.only)
    if options.write and is_partial:
        parser.error("--write takes whole tables of the boards as they are")
    for name in set(options.only) - programs - {"h100", "published"}:
        if not any(key.startswith(name) for key in keys):
            parser.error(f"there is no table or program {name}")
    return options


def main() -> int:
    options = parse_options()
    settings = [word for setting in options.set for word in ("--set", setting)]
    codes = [options.code] if options.code else silicon.CODES
    shown: list[Section] = []

    def is_chosen(key: str, group: str) -> bool:
        return not options.only or group in options.only or key.startswith(tuple(options.only))

    def show(*sections: Section) -> None:
        for section in sections:
            print(section, flush=True)
        shown.extend(sections)

    compared = {}
    for suite in SUITES:
        is_whole = is_chosen(suite.key, "h100")
        if programs := [p for p in suite.programs() if is_whole or p.name in options.only]:
            launches = compared[suite.title] = silicon.compare(suite, programs, codes, settings)
            if options.counters:
                show(*map(silicon.counters, launches))
            show(silicon.summary(suite, launches))
    for group, tables in GROUPS.items():
        show(*publications.sections([t for t in tables if is_chosen(t.key, group)], settings))

    if options.write:
        update_page(ROOT / "docs/accuracy.md", shown)
        if len(compared) == len(SUITES):
            (ROOT / "docs/correlation.svg").write_text(plot.correlation(compared))
    return 0 if all(section.passes for section in shown) else 1


sys.exit(main())
