"""Which code runs and is timed, and what is said when it cannot. Argument: machine_only."""

import json
import os
import shutil
import sys
from pathlib import Path

from harness import HeddleTest, main

machine_only = sys.argv[1]
FROM_SETUP = Path(__file__).parents[2] / ".deps/nvdisasm/bin"
KERNELS = ("arithmetic", "calls", "memory", "atomics", "phases", "addresses", "quad pairs")
ALL_RIGHT = "thread 0 has a stack\n" + "".join(f"{name}: 0 wrong\n" for name in KERNELS)
EMPTY = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n"


class Choice(HeddleTest):
    def timed(self, *words: str) -> set[str]:
        result = self.heddle("profile", "--json", "out.json", *words)
        self.assertEqual(result.returncode, 0, result.stderr)
        launches = json.loads((self.folder / "out.json").read_text())["launches"]
        return {launch["code"] for launch in launches}

    def with_unknown_instruction(self) -> dict[str, str]:
        """An environment whose nvdisasm gives EXIT a name that Heddle does not know."""
        real = shutil.which("nvdisasm", path=f"{os.environ['PATH']}:{FROM_SETUP}")
        self.write("bin/nvdisasm", f'#!/bin/sh\n"{real}" "$@" | sed s/EXIT/QUIT/\n', 0o755)
        return {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "HEDDLE_CODE": "sass"}

    def test_a_binary_without_ptx_runs(self) -> None:
        for board in ("t4", "a100", "rtx4090", "h100"):
            with self.subTest(board):
                self.assert_prints(self.heddle("run", "--gpu", board, machine_only), ALL_RIGHT)

    def test_a_debug_build_runs(self) -> None:
        self.assert_prints(self.heddle("run", f"{machine_only}_debug"), ALL_RIGHT)

    def test_the_code_that_is_timed_gives_the_same_results(self) -> None:
        result = self.heddle("profile", machine_only)
        self.assertEqual((result.returncode, result.stdout), (0, ALL_RIGHT), result.stderr)

    def test_an_unknown_instruction_is_named(self) -> None:
        result = self.heddle("run", machine_only, env=self.with_unknown_instruction())
        self.assertRegex(result.stderr, r"`QUIT` at offset 0x\w{4} of greet")
        self.assertEqual(result.returncode, 1)

    def test_ptx_takes_the_place_of_an_unknown_instruction(self) -> None:
        self.write("k.cu", EMPTY)
        result = self.heddle("run", "k.cu", env=self.with_unknown_instruction())
        self.assertRegex(result.stderr, "QUIT.*Its PTX is used instead")
        self.assertEqual(result.returncode, 0)

    def test_relocatable_ptx_is_assembled_and_linked(self) -> None:
        self.write("k.cu", EMPTY)
        self.assertEqual(self.command("nvcc", "-rdc=true", "k.cu", "-o", "k").returncode, 0)
        self.assertEqual(self.timed("./k"), {"sass"})

    def test_profile_times_the_code_that_it_is_asked_to(self) -> None:
        self.write("k.cu", EMPTY)
        self.assertEqual(self.command("nvcc", "k.cu", "-o", "k").returncode, 0)
        self.assertEqual(self.timed("./k"), {"sass"})
        self.assertEqual(self.timed("--code", "heddle", "./k"), {"heddle"})
        self.assert_fails(self.heddle("profile", "--code", "ptx", "./k"), 1, "'sass' or 'heddle'")
        self.assert_fails(self.heddle("profile", "--code=sass", "--gpu=gtx480", "./k"), 1, "7.5")


main()
