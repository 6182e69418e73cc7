"""`heddle run app.cu`: building, and the cache of what was built."""

import os
import shutil
from pathlib import Path

from harness import HEDDLE, HeddleTest, Result, main

SOURCE = """\ufeff// nvcc: -DFACTOR=3 "-Imy headers"\r
#include "term.h"\r
#include <cstdio>\r
__global__ void show(int n) { printf("%d on %d\\n", n * FACTOR + TERM, ARCH); }\r
int main(int count, char** words) {\r
  show<<<1, 1>>>(atoi(words[1]) + getchar() - '0');\r
  return cudaDeviceSynchronize();\r
}\r
"""
HEADER = """#define TERM {}
#ifdef __CUDA_ARCH__
#define ARCH __CUDA_ARCH__
#else
#define ARCH 0
#endif
"""


class CudaSource(HeddleTest):
    name = "my app; $(touch oops), it's.CU"

    def setUp(self) -> None:
        super().setUp()
        self.write(self.name, SOURCE)
        self.write("my headers/term.h", HEADER.format(1))
        # The host compiler, behind a script that notes each use.
        self.log = self.folder / "compiled"
        wrapper = f'#!/bin/sh\n: > "{self.log}"\nexec "{shutil.which("g++")}" "$@"\n'
        self.environment["NVCC_CCBIN"] = str(self.write("tools/g++", wrapper, 0o755))

    def test_a_kernel_is_compiled_during_exit(self) -> None:
        source = """#include <cstdio>
            template <int N> __global__ void show() { printf("%d\\n", N); }
            int main() {
              atexit([] { show<2><<<1, 1>>>(); cudaDeviceSynchronize(); });
              show<1><<<1, 1>>>();
            }"""
        self.environment["CUDA_CACHE_DISABLE"] = "1"
        self.assert_prints(self.heddle("run", str(self.write("late.cu", source))), "1\n2\n")

    def run_app(self, *options: str) -> Result:
        self.log.unlink(missing_ok=True)
        return self.heddle("run", *options, self.name, "10", stdin="2")

    def check(self, output: str, *options: str, builds: bool) -> None:
        self.assert_prints(self.run_app(*options), output)
        self.assertEqual(self.log.exists(), builds)

    def test_it_is_built_again_only_when_it_must_be(self) -> None:
        self.check("37 on 900\n", builds=True)
        self.check("37 on 900\n", builds=False)

        # The same size and time of change: only the contents differ.
        header = self.folder / "my headers/term.h"
        before = header.stat()
        header.write_text(HEADER.format(2))
        os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.check("38 on 900\n", builds=True)

        self.check("38 on 200\n", "--gpu", "gtx480", builds=True)
        self.check("38 on 200\n", "--gpu", "gtx480", builds=False)
        self.check("38 on 900\n", builds=False)

        for entry in self.cache.iterdir():
            entry.write_bytes(entry.read_bytes()[:-40])
        self.check("38 on 900\n", builds=True)

    def test_it_runs_with_nowhere_to_cache(self) -> None:
        self.cache.write_text("a file where the folder should be")
        self.check("37 on 900\n", builds=True)
        self.assertFalse((self.folder / "oops").exists())

    def test_a_compile_error_names_the_line(self) -> None:
        self.write("bad.cu", "\nint main() { return missing; }\n")
        self.assert_fails(self.heddle("run", "bad.cu"), 1, "bad.cu(2)", "cannot build bad.cu")

    def test_nvcc_is_found_where_its_installers_put_it(self) -> None:
        result = self.heddle("cc", "--version", env={"PATH": str(self.folder)})
        places = (Path("/usr/local/cuda"), HEDDLE.parents[2] / ".deps/cuda")
        if any((place / "bin/nvcc").exists() for place in places):
            self.assertIn("Cuda compilation tools", result.stdout)
        else:
            self.assert_fails(result, 1, "nvcc is not on PATH")

    def test_the_demo(self) -> None:
        result = self.heddle("run", Path(__file__).parents[2] / "examples/heat.cu")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertIn("total heat 29875 before and 29875 after", result.stdout)


main()
