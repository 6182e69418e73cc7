"""`heddle cc` as a build uses it: its phases, separate compilation, and its errors."""

import shutil
from pathlib import Path

from harness import HEDDLE, HeddleTest, main

WORKLOADS = Path(__file__).parent.parent / "programs/workloads"
SCALE = 'extern "C" __global__ void scale(float* v, int n) { v[threadIdx.x * n] *= v[n] + 1; }\n'
MAKEFILE = """\
FLAGS = -gencode arch=compute_20,code=sm_20 -gencode arch=compute_35,code=compute_35
app: main.o libtwice.a
\t$(NVCC) $(FLAGS) main.o -L. -ltwice -o $@
libtwice.a: twice.o
\t$(NVCC) $(FLAGS) -lib $^ -o $@
%.o: %.cu
\t$(NVCC) $(FLAGS) -MMD -MP -dc $< -o $@
-include *.d
"""
MAIN = """#include <cstdio>
__device__ int twice(int);
__device__ int seed = 21;
__global__ void show() { printf("%d\\n", twice(seed)); }
int main() { show<<<1, 1>>>(); return cudaDeviceSynchronize(); }
"""
DOUBLES = """#include <cstdio>
struct Data { double x; long long whole; };
__global__ void iterate(Data* data, int steps) {
  double x = data->x;
  for (int i = 0; i < steps; i++) x = x > 100 ? -x : x * 2 + float(i);
  data->x = x;
  data->whole = x;
}
int main() {
  Data data{1.5}, *copy;
  cudaMalloc(&copy, sizeof data);
  cudaMemcpy(copy, &data, sizeof data, cudaMemcpyHostToDevice);
  iterate<<<1, 1>>>(copy, 7);
  cudaMemcpy(&data, copy, sizeof data, cudaMemcpyDeviceToHost);
  printf("%.3f %lld\\n", data.x, data.whole);
}
"""
TWICE = """#if __CUDA_ARCH__ == 200
#include "only fermi.h"
#else
#define EXTRA 0
#endif
__device__ int twice(int n) { return 2 * n + EXTRA; }
"""


class Build(HeddleTest):
    def test_it_serves_as_nvcc_in_a_makefile(self) -> None:
        self.write("Makefile", MAKEFILE)
        self.write("main.cu", MAIN)
        self.write("twice.cu", TWICE)
        self.write("only fermi.h", "#define EXTRA 100\n")
        self.assert_prints(self.command("make", "-s", f"NVCC='{HEDDLE}' cc"), "")
        self.assert_prints(self.heddle("run", "--gpu", "gtx480", "./app"), "142\n")
        self.assert_prints(self.heddle("run", "./app"), "42\n")
        self.assertIn("holds", self.heddle("run", "--gpu", "gtx680", "./app").stderr)
        self.assertRegex((self.folder / "twice.d").read_text(), r"(?s)^twice.o : .*only\\ fermi.h")
        self.assertIn("libtwice.a(twice.o)", self.heddle("dump", "--images", "libtwice.a").stdout)

        unresolved = self.heddle("cc", "-arch=sm_20", "main.o")
        self.assert_fails(unresolved, 1, "undefined reference", "twice")

    def test_offline_and_load_time_assembly_give_the_same_code(self) -> None:
        self.write("k.cu", SCALE)
        self.assert_prints(self.heddle("cc", "-arch=sm_13", "-ptx", "k.cu"), "")
        self.assertIn(".target sm_13", (self.folder / "k.ptx").read_text())
        offline = self.heddle("cc", "-arch=sm_13", "-cubin", "-Xptxas", "-v", "k.cu")
        self.assertRegex(offline.stderr, r"Used \d+ registers")
        self.assert_prints(self.heddle("cc", "-arch=compute_13", "-fatbin", "k.ptx"), "")

        def code(file: str) -> str:
            return self.heddle("dump", "--code", "--gpu", "gtx280", file).stdout.split("\n", 2)[2]

        self.assertIn("v[threadIdx.x * n]", code("k.cubin"))
        self.assertEqual(code("k.cubin"), code("k.fatbin"))

        cubin = (self.folder / "k.cubin").read_bytes()
        (self.folder / "cut.cubin").write_bytes(cubin[: len(cubin) // 2])
        self.assert_fails(self.heddle("dump", "cut.cubin"), 1, "cut.cubin", "truncated")
        self.assert_fails(self.heddle("dump", "k.cu"), 1, "k.cu: not a fat binary")
        self.assert_fails(self.heddle("dump", str(shutil.which("sh"))), 1, "no device code")

    def test_what_the_target_lacks_is_refused_with_the_lowest_that_has_it(self) -> None:
        self.write("hidden.cu", "__global__ void k(int* v) {\n  *v = __ldg(v) + typo;\n}\n")
        self.assert_fails(
            self.heddle("cc", "-arch=sm_20", "-ptx", "hidden.cu"),
            1,
            "hidden.cu(2): error: '__ldg' needs compute_32 or later, and the target is compute_20",
            'identifier "typo" is undefined',
        )
        self.write("atomic.cu", "__global__ void k(int* v) {\n  atomicAdd(v, 1);\n}\n")
        self.assert_fails(
            self.heddle("cc", "-arch=sm_10", "-ptx", "atomic.cu"), 1, "atomic.cu:2", "_11"
        )
        self.assertFalse((self.folder / "atomic.ptx").exists())

    def test_doubles_are_demoted_by_the_virtual_architecture(self) -> None:
        self.write("d.cu", "__global__ void k(double* v) {\n  *v *= 1.1;\n}\n")
        result = self.heddle("cc", "-arch=compute_12", "-code=sm_13", "-cubin", "d.cu")
        self.assertEqual(result.returncode, 0)
        self.assertIn("Demoting to float", result.stderr)

    def test_a_demoted_double_is_narrowed_only_when_it_is_loaded(self) -> None:
        self.write("d.cu", DOUBLES)
        self.heddle("cc", "-arch=sm_12", "d.cu", "-o", "d")
        self.assert_prints(self.heddle("run", "--gpu", "gt240", "d"), "-153.000 -153\n")
        listing = self.heddle("dump", "--gpu", "gt240", "--code", "d").stdout
        self.assertEqual(listing.count("F2F.F32.F64"), 1)

    def test_impossible_targets_are_refused(self) -> None:
        for flags, message in [
            ("-arch=compute_21", "only sm_21 exists"),
            ("-arch=sm_22", "'sm_22' is not a real architecture"),
            ("-arch=compute_30 -code=sm_20", "sm_20 does not implement compute_30"),
            ("-gencode arch=compute_90a,code=sm_89", "sm_89 does not implement compute_90a"),
            ("-arch=compute_20 -code=compute_30", "does not go with arch=compute_20"),
            ("-code=sm_20", "-code needs an -arch"),
            ("-gencode sm_20", "-gencode takes arch=compute_XY,code=sm_XY"),
            ("-cubin -arch=compute_20", "one real architecture"),
            ("-arch", "-arch needs a value"),
        ]:
            self.assert_fails(self.heddle("cc", "k.cu", *flags.split()), 1, message)

    def test_workloads_give_the_h100s_results_on_old_boards(self) -> None:
        for board, name in [("8800gtx", "tree_scan"), ("gtx680", "warp_topk")]:
            with self.subTest(board):
                result = self.heddle("run", "--gpu", board, WORKLOADS / f"{name}.cu")
                self.assertEqual((result.stderr, result.returncode), ("", 0))
                self.assert_matches(result.stdout, (WORKLOADS / f"{name}.out").read_text())


main()
