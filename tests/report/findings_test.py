"""Each finding fires on its slow program, at the right line, and not on the fixed one."""

import json
from pathlib import Path

from harness import main
from reports import PAIRS, ReportTest, by_name, findings

# Kernels whose finding has another name.
FINDING_OF = {"slow_remainder": "slow_division", "indirect_call": "call"}
VERDICTS = {
    "doubles": "arithmetic",
    "uncoalesced": "memory",
    "bank_conflicts": "memory",
    "low_occupancy": "latency",
    "dependent_chain": "latency",
}
FERMI = ("--gpu", "gtx480", "--set", "sm_count=4")
HOPPER = ("--gpu", "h100", "--set", "sm_count=4")


class Pairs(ReportTest):
    def program(self) -> Path:
        return self.build(PAIRS, "-arch=sm_20", "-lineinfo")

    def check_pairs(self, program: Path, board: tuple[str, ...], inlined: str = "") -> None:
        kernels = by_name(self.report("profile", *board, program, "kernels"))
        names = [name.removesuffix("<false>") for name in kernels if name.endswith("<false>")]
        self.assertEqual(len(names), 17)
        for name in names:
            slow, fixed = kernels[f"{name}<false>"], kernels[f"{name}<true>"]
            wanted = FINDING_OF.get(name, name)
            with self.subTest(name):
                self.assertNotIn(wanted, findings(fixed))
                if name == inlined:
                    self.assertNotIn(wanted, findings(slow))
                    continue
                finding = findings(slow)[wanted]
                self.assertTrue(finding["text"].endswith(f"// {name}"), finding)
                saved = slow["cycles"] - fixed["cycles"]
                self.assertGreater(saved, 0.1 * slow["cycles"])
                self.assertTrue(saved / 5 < finding["cycles"] < 2 * saved, (saved, finding))
                if name in VERDICTS:
                    self.assertEqual(slow["bound"], VERDICTS[name])
                    self.assertEqual(slow["lines"][0]["line"], finding["line"])

    def test_on_heddles_code(self) -> None:
        self.check_pairs(self.program(), FERMI, inlined="call")

    def test_on_nvidias_code(self) -> None:
        self.check_pairs(self.build(PAIRS, "-arch=sm_90", "-lineinfo"), HOPPER)
        self.assertIn("NVIDIA's machine code", self.result.stderr)

    def test_copies(self) -> None:
        for wanted, modes in [
            ("copy_overlap", ("serial", "overlapped")),
            ("copy_cost", ("shuttled", "resident")),
        ]:
            ends = []
            for mode in modes:
                options = (*FERMI, "--trace", "trace.json")
                report = self.report("profile", *options, self.program(), mode)
                self.assertEqual(wanted in findings(report), mode == modes[0], mode)
                events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
                ends.append(max(each["ts"] + each["dur"] for each in events if each["ph"] == "X"))
            self.assertLess(ends[1], 0.95 * ends[0])

    def test_bounding_tests_show_what_each_part_is_worth(self) -> None:
        for kernel, decisive in [
            ("uncoalesced<false>", "perfect memory"),
            ("doubles<false>", "free arithmetic"),
            ("bank_conflicts<false>", "no bank conflicts"),
        ]:
            options = ("--bounds", "--kernel", kernel)
            report = self.report("profile", *FERMI, *options, self.program(), "kernels")
            self.assertEqual(self.result.stdout, "cudaSuccess\n")
            (studied,) = report["kernels"]
            self.assertEqual(len(studied["bounds"]), 3)
            for name, cycles in studied["bounds"].items():
                self.assertEqual(cycles < studied["cycles"] / 2, name == decisive, (kernel, name))
                self.assertIn(f"with {name}: {cycles:,} cycles", self.result.stderr)


main()
