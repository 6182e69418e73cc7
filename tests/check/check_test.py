"""`heddle check` on the planted bugs and on correct code. The argument is the binaries' folder."""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from harness import HeddleTest, main

BUGS, IDIOMS = (Path(sys.argv[1], name) for name in ("bugs", "idioms"))
SOURCE = Path(__file__).with_name("bugs.cu").read_text()


def marks() -> dict[str, dict[str, int]]:
    """For each bug, the line of each of its marks."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for number, line in enumerate(SOURCE.splitlines(), start=1):
        if mark := re.search(r"\S +// (\w+): ([a-z-]+)$", line):
            found[mark[1]][mark[2]] = number
    return found


def own_lines(event: dict[str, Any]) -> list[int]:
    return [frame["line"] for frame in event["stack"] if frame["file"].endswith("bugs.cu")]


class CheckTest(HeddleTest):
    def findings(self, *words: str | Path) -> list[dict[str, Any]]:
        result = self.heddle("check", "--json", "report.json", *words)
        found: list[dict[str, Any]] = json.loads((self.folder / "report.json").read_text())[
            "findings"
        ]
        self.assertEqual(result.returncode, int(bool(found)), result.stderr)
        return found

    def test_each_planted_bug_is_found_at_its_line(self) -> None:
        self.assertEqual(set(marks()), set(re.findall(r'^  \{"(\w+)"', SOURCE, re.M)))
        for bug, lines in marks().items():
            with self.subTest(bug):
                (kind,) = set(lines) - {"other", "caller"}
                found = self.findings(*["--leaks"] * (kind == "leak"), BUGS, bug)
                self.assertIn(kind, [finding["kind"] for finding in found])
                finding = next(finding for finding in found if finding["kind"] == kind)
                self.assertIn(finding["place"]["line"], lines.values())
                events = finding["events"][: 1 + ("other" in lines)]
                depth = 1 + ("caller" in lines)
                named = [line for event in events for line in own_lines(event)[:depth]]
                self.assertCountEqual(named, lines.values())

    def test_correct_code_has_no_findings(self) -> None:
        self.assertEqual(self.findings("--leaks", IDIOMS), [])

    def test_text_names_the_thread_and_the_allocation(self) -> None:
        report = self.heddle("check", BUGS, "write_past_end").stderr
        for part in (
            f"bugs.cu:{marks()['write_past_end']['out-of-bounds']}: out-of-bounds: ",
            "write of 4 bytes at 0 bytes after an allocation of 256 bytes",
            "block (0,0,0), thread (63,0,0) of writePastEnd(int*)",
            "by cudaMalloc",
            "heddle: 1 finding\n",
        ):
            self.assertIn(part, report)

    def test_repeats_are_folded(self) -> None:
        self.assertEqual([finding["count"] for finding in self.findings(BUGS, "inlined")], [32])

    def test_sarif_has_both_sides_of_a_race(self) -> None:
        self.heddle("check", "--sarif", "report.sarif", BUGS, "missing_fence")
        (run,) = json.loads((self.folder / "report.sarif").read_text())["runs"]
        (result,) = run["results"]
        self.assertEqual(run["tool"]["driver"]["rules"], [{"id": result["ruleId"]}])
        sides = result["locations"][0], result["relatedLocations"][0]
        lines = marks()["missing_fence"]
        self.assertEqual(
            [side["physicalLocation"]["region"]["startLine"] for side in sides],
            [lines["race"], lines["other"]],
        )

    def test_the_programs_own_failure_is_passed_on(self) -> None:
        self.assertEqual(self.heddle("check", BUGS).returncode, 2)
        self.assert_fails(self.heddle("check", "./missing"), 127, "cannot run ./missing")

    def test_a_program_without_cuda_is_not_called_clean(self) -> None:
        self.assert_fails(self.heddle("check", "true"), 0, "nothing was checked")

    def test_a_bad_report_path_is_refused_before_the_run(self) -> None:
        result = self.heddle("check", "--json", "missing/report.json", "echo", "ran")
        self.assert_fails(result, 1, "cannot write missing/report.json")


main()
