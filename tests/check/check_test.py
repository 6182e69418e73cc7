"""`heddle check` on the planted bugs and on correct code. The argument is the binaries' folder."""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from harness import HeddleTest, main

BUGS, CHILDREN, IDIOMS = (Path(sys.argv[1], name) for name in ("bugs", "children", "idioms"))
SOURCES = sorted(Path(__file__).with_name("bugs").glob("*.cuh"))


def marks() -> dict[str, dict[str, str]]:
    """For each bug, the place of each of its marks."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for source in SOURCES:
        for number, line in enumerate(source.read_text().splitlines(), start=1):
            if mark := re.search(r"\S +// (\w+): ([a-z-]+)$", line):
                found[mark[1]][mark[2]] = f"{source.name}:{number}"
    return found


def place(frame: dict[str, Any]) -> str:
    return f"{Path(frame['file']).name}:{frame.get('line')}"


def own_lines(event: dict[str, Any]) -> list[str]:
    return [place(frame) for frame in event["stack"] if "/bugs/" in frame["file"]]


class CheckTest(HeddleTest):
    def findings(self, *words: str | Path) -> list[dict[str, Any]]:
        result = self.heddle("check", "--json", "report.json", *words)
        found: list[dict[str, Any]] = json.loads((self.folder / "report.json").read_text())[
            "findings"
        ]
        self.assertEqual(result.returncode, int(bool(found)), result.stderr)
        return found

    def test_each_planted_bug_is_found_at_its_line(self) -> None:
        text = "".join(source.read_text() for source in SOURCES)
        self.assertEqual(set(marks()), set(re.findall(r'^  \{"(\w+)"', text, re.M)))
        for bug, lines in marks().items():
            with self.subTest(bug):
                (kind,) = set(lines) - {"other", "caller"}
                program = CHILDREN if lines[kind].startswith("children") else BUGS
                found = self.findings(*["--leaks"] * (kind == "leak"), program, bug)
                self.assertIn(kind, [finding["kind"] for finding in found])
                finding = next(finding for finding in found if finding["kind"] == kind)
                self.assertIn(place(finding["place"]), lines.values())
                events = finding["events"][: 1 + ("other" in lines)]
                depth = 1 + ("caller" in lines)
                named = [line for event in events for line in own_lines(event)[:depth]]
                self.assertCountEqual(named, lines.values())

    def test_correct_code_has_no_findings(self) -> None:
        self.assertEqual(self.findings("--leaks", IDIOMS), [])

    def test_nvidias_machine_code_is_held_to_the_same_shared_bounds(self) -> None:
        self.environment["HEDDLE_CODE"] = "sass"
        for bug, kind in (
            ("missing_barrier", "race"),
            ("dynamic_shared_too_small", "out-of-bounds"),
        ):
            with self.subTest(bug):
                self.assertEqual({finding["kind"] for finding in self.findings(BUGS, bug)}, {kind})

    def test_children_that_follow_a_barrier_or_the_grid_do_not_race(self) -> None:
        self.assertEqual(len(self.findings(CHILDREN, "child_before_barrier")), 1)

    def test_children_that_are_waited_for_follow_earlier_work(self) -> None:
        source = Path(__file__).with_name("waiting_parent.cu")
        self.assertEqual(self.findings("--gpu", "k20c", source), [])

    def test_a_kernels_cuda_malloc_is_followed(self) -> None:
        source = Path(__file__).with_name("device_runtime.cu")
        self.assertEqual(self.findings("--leaks", source), [])

    def test_streams_meet_at_words_that_they_write(self) -> None:
        self.assertEqual(self.findings(Path(__file__).with_name("stream_flags.cu")), [])

    def test_run_reports_a_kernel_that_spins_for_ever(self) -> None:
        for threads in ("1", "3"):
            result = self.heddle("run", "--threads", threads, BUGS, "lock_deadlock")
            self.assertIn(f"{marks()['lock_deadlock']['deadlock']}: deadlock: ", result.stderr)

    def test_run_waits_for_a_host_that_may_yet_help(self) -> None:
        result = self.heddle("run", IDIOMS, "waits")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_lanes_that_compete_for_a_lock_deadlock_before_volta(self) -> None:
        source = Path(__file__).with_name("warp_lock.cu")
        result = self.heddle("run", "--gpu", "gtx480", source)
        self.assertIn("deadlock: before compute capability 7.0", result.stderr)
        self.assertRegex(result.stdout, "in turn: 32\nat once: the launch timed out")

    def test_text_names_the_thread_and_the_allocation(self) -> None:
        report = self.heddle("check", BUGS, "write_past_end").stderr
        for part in (
            f"{marks()['write_past_end']['out-of-bounds']}: out-of-bounds: ",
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
            [int(lines[mark].partition(":")[2]) for mark in ("race", "other")],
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
