"""Which code runs and is timed, and what is said when it cannot. Argument: machine_only."""

import json
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from harness import HeddleTest, main

machine_only = sys.argv[1]
FROM_SETUP = Path(__file__).parents[2] / ".deps/nvdisasm/bin"
KERNELS = [
    "arithmetic",
    "calls",
    "memory",
    "atomics",
    "phases",
    "addresses",
    "idioms",
    "hand-over",
    "quad pairs",
]
ALL_RIGHT = "thread 0 has a stack\n" + "".join(f"{name}: 0 wrong\n" for name in KERNELS)
EMPTY = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n"
TWO_KERNELS = r"""#include <cstdio>
__device__ int total = 1;
__constant__ int scale[2] = {3, 5};
__device__ __noinline__ int twice(int value) { return 2 * value; }
__global__ void plain(int value) { total += value * scale[0]; }
__global__ void counting(int value) {
  __shared__ int counts[2];
  counts[threadIdx.x] = __popc(value + threadIdx.x);
  __syncthreads();
  if (threadIdx.x == 0) printf("%d\n", total += twice(counts[1]) * scale[1]);
}
int main() {
  plain<<<1, 1>>>(2);
  counting<<<1, 2>>>(6);
  plain<<<1, 1>>>(2);
  counting<<<1, 2>>>(7);
  return cudaDeviceSynchronize();
}
"""
# It launches as many of its kernels as it has arguments.
MANY_KERNELS = r"""#include <cstdio>
#include <utility>
__managed__ int total;
template <int N> __global__ void add() { total += N; }
template <int... N> void launch(int count, std::integer_sequence<int, N...>) {
  void (*kernels[])() = {add<N>...};
  while (count != 0) kernels[100 * count--]<<<1, 1>>>();
}
int main(int argc, char**) {
  launch(argc - 1, std::make_integer_sequence<int, 450>());
  cudaDeviceSynchronize();
  printf("%d\n", total);
}
"""


class Choice(HeddleTest):
    def timed(self, *words: str, env: Mapping[str, str] = {}) -> set[str]:
        result = self.heddle("profile", "--json", "out.json", *words, env=env)
        self.assertEqual(result.returncode, 0, result.stderr)
        launches = json.loads((self.folder / "out.json").read_text())["launches"]
        return {launch["code"] for launch in launches}

    def with_nvdisasm(self, after: str) -> dict[str, str]:
        """An environment for machine code, whose nvdisasm is followed by more of a shell's line."""
        real = shutil.which("nvdisasm", path=f"{os.environ['PATH']}:{FROM_SETUP}")
        self.write("bin/nvdisasm", f'#!/bin/sh\n"{real}" "$@" {after}\n', 0o755)
        return {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "HEDDLE_CODE": "sass"}

    def with_unknown_instruction(self, name: str = "EXIT") -> dict[str, str]:
        return self.with_nvdisasm(f"| sed s/{name}/QUIT/")

    def test_a_binary_without_ptx_runs(self) -> None:
        for board in ("t4", "a100", "rtx4090", "h100"):
            with self.subTest(board):
                self.assert_prints(self.heddle("run", "--gpu", board, machine_only), ALL_RIGHT)

    def test_lanes_keep_their_order_under_any_tactic(self) -> None:
        result = self.heddle("run", machine_only, env={"HEDDLE_TACTIC": "scalar"})
        self.assert_prints(result, ALL_RIGHT)

    def test_a_debug_build_runs(self) -> None:
        self.assert_prints(self.heddle("run", f"{machine_only}_debug"), ALL_RIGHT)

    def test_the_code_that_is_timed_gives_the_same_results(self) -> None:
        result = self.heddle("profile", machine_only)
        self.assertEqual((result.returncode, result.stdout), (0, ALL_RIGHT), result.stderr)

    def test_an_unknown_instruction_is_named(self) -> None:
        result = self.heddle("run", machine_only, env=self.with_unknown_instruction())
        self.assertRegex(result.stderr, r"`QUIT` at offset 0x\w{4} of greet")
        self.assertEqual(result.returncode, 1)

    def test_ptx_takes_the_place_of_a_kernel_with_an_unknown_instruction(self) -> None:
        self.write("k.cu", TWO_KERNELS)
        env = self.with_unknown_instruction("POPC")
        result = self.heddle("run", "k.cu", env=env)
        self.assertRegex(result.stderr, r"\A.*QUIT.*counting.*Its PTX is used instead\n\Z")
        self.assertEqual((result.returncode, result.stdout), (0, "37\n53\n"))
        self.assertEqual(self.timed("k.cu", env=env), {"sass", "heddle"})

    def test_a_large_cubin_is_read_only_as_far_as_it_is_launched(self) -> None:
        self.write("k.cu", MANY_KERNELS)
        target = "-gencode=arch=compute_90,code=sm_90"
        self.assertEqual(self.command("nvcc", target, "k.cu", "-o", "k").returncode, 0)
        env, listings = self.with_nvdisasm("| tee -a listings"), self.folder / "listings"

        def sections_listed() -> int:
            return listings.read_text().count("\t.section\t")

        self.assert_prints(self.heddle("run", "./k", "a", env=env), "100\n")
        self.assertEqual(self.timed("./k", "a", env=env), {"sass"})
        self.assertEqual(sections_listed(), 1)

        # Compiled code is found again without the listing.
        (kept,) = (entry for entry in self.cache.iterdir() if b"\t.section\t" in entry.read_bytes())
        kept.unlink()
        self.assert_prints(self.heddle("run", "./k", "a", env=env), "100\n")
        self.assertEqual(sections_listed(), 1)

        self.assert_prints(self.heddle("run", "./k", *"abcd", env=env), "1000\n")
        self.assertEqual(sections_listed(), 2 + 450)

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
