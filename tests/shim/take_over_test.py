"""Every way that CUDA gets into a process. Arguments: FIXTURES CMAKE CUDA_LIBRARIES."""

import shutil
import sys
from pathlib import Path

from harness import HEDDLE, HeddleTest, Result, main

fixtures, cmake, cuda_libraries = map(Path, sys.argv[1:4])

SUM = "385\n"
LOAD_AND_CALL = """import ctypes, sys
for path in sys.argv[1:]:
    print(ctypes.CDLL(path).sumOfSquares(10))
"""


class TakeOver(HeddleTest):
    def python(self, script: str, *arguments: str | Path) -> Result:
        return self.heddle("run", sys.executable, "-c", script, *arguments)

    def stripped(self, name: str) -> Path:
        self.assert_prints(self.command("strip", fixtures / name, "-o", name), "")
        return self.folder / name

    def test_executables(self) -> None:
        for name in ("default", "no_pie", "plain", "lz4", "shared_runtime", "linked"):
            with self.subTest(name):
                self.assert_prints(self.heddle("run", fixtures / name), SUM)

    def test_libraries_that_an_interpreter_opens(self) -> None:
        first = fixtures / "libsquares.so"
        second = shutil.copy(first, self.folder)
        self.assert_prints(self.python(LOAD_AND_CALL, first, second), SUM * 2)

    def test_a_library_that_is_closed_and_opened_again(self) -> None:
        script = """import ctypes, _ctypes, sys
for n in (2, 3):
    library = ctypes.CDLL(sys.argv[1])
    print(library.sumOfSquares(n))
    _ctypes.dlclose(library._handle)
"""
        self.assert_prints(self.python(script, fixtures / "libsquares.so"), "5\n14\n")

    def test_nvidias_shared_runtime_by_path_and_under_another_name(self) -> None:
        real = cuda_libraries / "libcudart.so"
        renamed = shutil.copy(real, self.folder / "libcudart-1a2b3c.so")
        script = """import ctypes, sys
count = ctypes.c_int()
print(ctypes.CDLL(sys.argv[1]).cudaGetDeviceCount(ctypes.byref(count)), count.value)
"""
        for library in (real, renamed):
            with self.subTest(library):
                result = self.heddle("run", "--gpu=gtx295", sys.executable, "-c", script, library)
                self.assert_prints(result, "0 2\n")

    def test_children_of_a_script(self) -> None:
        script = self.write("both.sh", '#!/bin/sh\ncd "$1" && ./default && ./linked | cat', 0o755)
        self.assert_prints(self.heddle("run", script, fixtures), SUM * 2)

    def test_a_preloaded_library_with_much_thread_local_storage(self) -> None:
        env = {"LD_PRELOAD": str(fixtures / "liblarge_tls.so")}
        self.assert_prints(self.heddle("run", fixtures / "default", env=env), SUM)

    def test_heddle_moved_to_a_folder_with_spaces_and_called_through_a_link(self) -> None:
        home = self.folder / "my tools"
        shutil.copytree(HEDDLE.parent.parent / "lib", home / "lib", symlinks=True)
        (home / "bin").mkdir()
        link = self.folder / "heddle"
        link.symlink_to(shutil.copy(HEDDLE, home / "bin"))
        for name in ("default", "shared_runtime"):
            self.assert_prints(self.command(link, "run", fixtures / name), SUM)

    def test_a_cmake_project_with_separable_compilation(self) -> None:
        project = Path(__file__).with_name("project")
        for step in (["-G", "Ninja", str(project)], ["--build", "."]):
            result = self.command(cmake, *step)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assert_prints(self.heddle("run", "./polynomial"), "5 10 19 32 in 4 calls\n")

    def test_stripping_is_harmless_with_the_shared_runtime(self) -> None:
        self.assert_prints(self.heddle("run", self.stripped("shared_runtime")), SUM)

    def test_a_stripped_executable_is_refused(self) -> None:
        program = self.stripped("default")
        self.assert_fails(self.heddle("run", program), 126, f"{program} has", "-cudart shared")

    def test_a_stripped_library_finds_no_driver(self) -> None:
        library = self.stripped("libsquares.so")
        result = self.python(LOAD_AND_CALL, library)
        self.assertEqual(result.stdout, "-35\n")  # cudaErrorInsufficientDriver
        self.assertEqual(result.stderr.count(f"heddle: {library} has a static CUDA runtime"), 1)

    def test_a_wholly_static_executable_is_refused(self) -> None:
        self.assert_fails(self.heddle("run", fixtures / "all_static"), 126, "without '-static'")


main()
