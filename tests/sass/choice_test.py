"""Which code runs and is timed, and what is said when it cannot. Argument: machine_only."""

import json
import sys

from harness import HeddleTest, main

machine_only = sys.argv[1]
ALL_RIGHT = "thread 0 has a stack\narithmetic: 0 wrong\ncalls: 0 wrong\nmemory: 0 wrong\n"


class Choice(HeddleTest):
    def timed(self, *words: str) -> set[str]:
        result = self.heddle("profile", "--json", "out.json", *words)
        self.assertEqual(result.returncode, 0, result.stderr)
        launches = json.loads((self.folder / "out.json").read_text())["launches"]
        return {launch["code"] for launch in launches}

    def test_a_binary_without_ptx_runs(self) -> None:
        for board in ("t4", "a100", "rtx4090", "h100"):
            with self.subTest(board):
                self.assert_prints(self.heddle("run", "--gpu", board, machine_only), ALL_RIGHT)

    def test_an_unknown_instruction_is_named(self) -> None:
        result = self.heddle("run", machine_only, "unknown")
        self.assertRegex(result.stderr, r"`PMTRIG 0x\w+` at offset 0x\w{4} of trigger")
        self.assertEqual(result.returncode, 1)

    def test_ptx_takes_the_place_of_an_unknown_instruction(self) -> None:
        self.write(
            "k.cu",
            '__global__ void k() { asm volatile("pmevent 1;"); }\n'
            "int main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n",
        )
        result = self.heddle("run", "k.cu", env={"HEDDLE_CODE": "sass"})
        self.assertRegex(result.stderr, "PMTRIG.*Its PTX is used instead")
        self.assertEqual(result.returncode, 0)

    def test_profile_times_the_code_that_it_is_asked_to(self) -> None:
        self.write(
            "k.cu",
            "__global__ void k() {}\nint main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); }\n",
        )
        self.assertEqual(self.command("nvcc", "k.cu", "-o", "k").returncode, 0)
        self.assertEqual(self.timed("./k"), {"sass"})
        self.assertEqual(self.timed("--code", "heddle", "./k"), {"heddle"})
        self.assert_fails(self.heddle("profile", "--code", "ptx", "./k"), 1, "'sass' or 'heddle'")
        self.assert_fails(self.heddle("profile", "--code=sass", "--gpu=gtx480", "./k"), 1, "7.5")


main()
