"""Programs that plain nvcc 13 did not build. Arguments: DEPENDENCIES, the folder `.deps`.

Those that need `scripts/setup.sh toolchains` are skipped without it.
"""

import json
import os
import sys
from pathlib import Path

from harness import HeddleTest, main

dependencies = Path(sys.argv[1])
HERE = Path(__file__).parent
PROGRAMS = HERE.parent / "programs"


class Toolchain(HeddleTest):
    def use(self, name: str) -> Path:
        """Puts one of set-up's environments first on PATH."""
        home = dependencies / name
        if not home.exists():
            self.skipTest(f"no {home}")
        self.environment["PATH"] = f"{home / 'bin'}{os.pathsep}{self.environment['PATH']}"
        self.environment["HOME"] = self.environment["TMPDIR"] = str(self.folder)
        return home

    def build(self, *words: str | Path) -> None:
        result = self.command(*words)
        self.assertEqual(result.returncode, 0, result.stderr)

    def assert_is_recorded(self, program: str) -> None:
        result = self.heddle("run", "./a.out")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assert_matches(result.stdout, (PROGRAMS / f"{program}.out").read_text())

    def profile(self, *words: str | Path) -> tuple[str, list[str]]:
        """The program's output, and the kernels that were timed."""
        result = self.heddle("profile", "--json", "profile.json", *words)
        self.assertEqual(result.returncode, 0, result.stderr)
        launches = json.loads((self.folder / "profile.json").read_text())["launches"]
        return result.stdout, [launch["kernel"] for launch in launches]


class Compilers(Toolchain):
    def test_debug_code_that_is_relocatable(self) -> None:
        program = "api/dynamic_parallelism"
        self.build("nvcc", "-G", "-rdc=true", "-arch=sm_90", PROGRAMS / f"{program}.cu")
        self.assert_is_recorded(program)

    def test_cuda_12(self) -> None:
        self.use("cuda12")
        self.build("nvcc", "-arch=sm_90", PROGRAMS / "applications/lifecycle.cu")
        self.assert_is_recorded("applications/lifecycle")

    def test_clang(self) -> None:
        toolkit = self.use("cuda12") / "targets/x86_64-linux"
        source = PROGRAMS / "applications/ray_tracer.cu"
        flags = f"--cuda-path={toolkit}", "--cuda-gpu-arch=sm_80", "--cuda-include-ptx=all", "-O2"
        self.build("clang++-22", *flags, source, f"-L{toolkit}/lib", "-lcudart_static")
        self.assert_is_recorded("applications/ray_tracer")

    def test_dynamic_parallelism_on_kepler(self) -> None:
        flags = "-arch=sm_35", "-rdc=true", "-w"
        self.assert_prints(self.heddle("cc", *flags, HERE / "nested.cu"), "")
        output, kernels = self.profile("--gpu", "k20c", "./a.out")
        self.assertEqual((output, len(kernels)), ("0 1\n", 31))
        waits = "-DCUDA_FORCE_CDP1_IF_SUPPORTED"
        self.assert_prints(self.heddle("cc", *flags, waits, HERE / "nested.cu"), "")
        self.assert_prints(self.heddle("run", "--gpu=k20c", "--threads=1", "./a.out"), "0 136\n")
        self.assertEqual(self.profile("--gpu", "k20c", "./a.out")[0], "0 136\n")

    def test_the_drivers_linker_takes_objects_libraries_and_cubins(self) -> None:
        self.write("seven.cu", "__device__ int seven() { return 7; }")
        self.write(
            "show.cu",
            "#include <cstdio>\nextern __device__ int seven();\n"
            'extern "C" __global__ void show() { printf("%d\\n", seven()); }',
        )
        self.build("nvcc", "-arch=sm_90", "-dc", "show.cu", "seven.cu", "--keep")
        self.build("ar", "rc", "libseven.a", "seven.o")
        for inputs in (("show.o", "libseven.a"), ("show.ptx", "seven.sm_90.cubin")):
            with self.subTest(inputs):
                script = HERE / "python/with_ctypes.py"
                self.assert_prints(self.heddle("run", sys.executable, script, *inputs), "7\n")


class Python(Toolchain):
    def assert_runs_and_profiles(self, script: str, output: str, kernel: str) -> None:
        path = HERE / "python" / script
        result = self.heddle("run", "python", "-B", path)
        self.assertEqual((result.stdout, result.returncode), (output, 0), result.stderr)
        self.assertNotIn("heddle:", result.stderr)
        profiled, kernels = self.profile("python", "-B", path)
        self.assertEqual(profiled, output)
        self.assertIn(kernel, " ".join(kernels))

    def test_numba(self) -> None:
        self.use("python")
        self.assert_runs_and_profiles("with_numba.py", "(9, 0)\nfirst -3\nraised\n", "product")

    def test_cuda_python(self) -> None:
        self.use("python")
        self.assert_runs_and_profiles("with_cuda_python.py", "(9, 0)\n", "add")

    def test_pycuda(self) -> None:
        self.use("cuda12")
        self.assert_runs_and_profiles("with_pycuda.py", "(9, 0)\n", "child")

    def test_a_closed_library_is_told_that_it_does_not_run(self) -> None:
        self.use("python")
        # This module holds NVIDIA's runtime with no symbols, as cuBLAS does.
        script = (
            "from cuda.bindings import runtime; print(int(runtime.cudaGetDeviceCount()[0]) > 0)"
        )
        for start in ("", "import ctypes; ctypes.CDLL('libcuda.so.1'); "):
            result = self.heddle("run", "python", "-c", start + script)
            self.assertEqual(result.stdout, "True\n", result.stderr)
            self.assertIn("such as PyTorch, do not run on Heddle", result.stderr)


main()
