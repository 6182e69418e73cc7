"""Prints which of compute-sanitizer's tools report each planted bug. It needs a GPU.

Usage: record.py BINARY [BUG...] > compute-sanitizer.csv

Name the bugs with child grids, and give their own binary. A run that hangs has "no answer".
"""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")


def outcome(bug: str, tool: str) -> str:
    leaks = ["--leak-check", "full"] if bug.endswith("leak") and tool == "memcheck" else []
    command = ["compute-sanitizer", "--tool", tool, *leaks, sys.argv[1], bug]
    result = subprocess.run(
        ["timeout", "--kill-after=1", "15", *command], capture_output=True, text=True, check=False
    )
    print(f"--- {bug} {tool}\n{result.stdout}{result.stderr}", file=sys.stderr)
    summary = re.search(r"SUMMARY: (\d+)", result.stdout)
    if "is not supported by the selected tool" in result.stdout:
        return "unsupported"
    if not summary:
        return "no answer"
    return "silent" if summary[1] == "0" else "reports"


def main() -> None:
    sources = sorted(Path(__file__).with_name("bugs").glob("*.cuh"))
    source = "".join(path.read_text() for path in sources if path.stem != "children")
    bugs = sys.argv[2:] or re.findall(r'^  \{"(\w+)"', source, re.M)
    with ThreadPoolExecutor(12) as pool:
        rows = {bug: [pool.submit(outcome, bug, tool) for tool in TOOLS] for bug in bugs}
        print("bug", *TOOLS, sep=",")
        for bug, row in rows.items():
            print(bug, *(cell.result() for cell in row), sep=",", flush=True)


main()
