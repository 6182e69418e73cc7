"""Usage: cmake_package_test.py BUILD. Two lines put a project's CTest tests under Heddle."""

import sys
from pathlib import Path

from harness import HeddleTest, Result, main

build = Path(sys.argv[1])
PROJECT = """cmake_minimum_required(VERSION 3.19)
project(User NONE)
enable_testing()
add_executable(kernel IMPORTED GLOBAL)
set_target_properties(kernel PROPERTIES IMPORTED_LOCATION "${PROGRAMS}/cases/funnel_shift")
add_test(NAME target COMMAND kernel)
add_subdirectory(more)
"""
MORE = r"""add_test(NAME script
  COMMAND sh -c "\"$0\" && echo \"board $HEDDLE_GPU\"" $<TARGET_FILE:kernel>)
add_test(NAME words COMMAND printf "<%s>" "a;b" "" "c d" "\${e}")
add_test(NAME faulty COMMAND "${PROGRAMS}/applications/faults")
add_test(NAME hidden COMMAND "${PROGRAMS}/applications/faults")
add_test(NAME exact COMMAND echo hello)
set_tests_properties(hidden PROPERTIES PASS_REGULAR_EXPRESSION ".")
set_tests_properties(exact PROPERTIES PASS_REGULAR_EXPRESSION "^hello\n$")
file(CREATE_LINK /bin/true "${CMAKE_CURRENT_BINARY_DIR}/false" SYMBOLIC)
add_test(bare false)
"""
DISCOVERY = """cmake_minimum_required(VERSION 3.19)
project(User C)
find_package(Heddle REQUIRED)
heddle_wrap_tests(check --gpu gtx295)
enable_testing()
include(GoogleTest)
add_executable(lister lister.c)
gtest_discover_tests(lister)
"""
LISTER = r"""#include <dlfcn.h>
#include <stdio.h>
int main(void) {
  int count = 0, (*get)(int*) = dlsym(dlopen("libcudart.so.13", RTLD_NOW), "cudaGetDeviceCount");
  get(&count);
  printf("Devices.\n  Are%d\n", count);
}
"""


class Package(HeddleTest):
    def configure(self, arguments: str) -> Result:
        two_lines = f"find_package(Heddle 0.2 REQUIRED)\nheddle_wrap_tests({arguments})\n"
        self.write("CMakeLists.txt", PROJECT + two_lines)
        self.write("more/CMakeLists.txt", MORE)
        definitions = [f"-DCMAKE_PREFIX_PATH={build}", f"-DPROGRAMS={build}/tests/programs"]
        return self.command("cmake", "-GNinja", "-B", "my build", *definitions)

    def test_run_takes_targets_and_scripts_with_their_words_intact(self) -> None:
        self.assertEqual(self.configure("run --gpu h100").stderr, "")
        for folder in ("my build", "my build/more"):
            result = self.command("ctest", "--test-dir", folder, "-V", "-E", "faulty|hidden")
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
            self.assertIn(": board h100", result.stdout)
            self.assertIn(": <a;b><><c d><${e}>", result.stdout)

    def test_check_fails_only_the_tests_with_a_bug(self) -> None:
        self.configure("check")
        result = self.command("ctest", "--test-dir", "my build", "--output-on-failure")
        self.assertIn("2 tests failed out of 7", result.stdout)
        self.assertRegex(
            result.stdout, r"(?s)heddle: \d+ finding.*faulty \(Failed.*hidden \(Failed"
        )

    def test_a_program_has_cuda_while_it_lists_its_tests(self) -> None:
        self.write("CMakeLists.txt", DISCOVERY)
        self.write("lister.c", LISTER)
        self.command("cmake", "-GNinja", "-B", "build", f"-DCMAKE_PREFIX_PATH={build}")
        self.command("cmake", "--build", "build")
        self.assertRegex(self.command("ctest", "--test-dir", "build").stdout, "Are2 .* Passed")

    def test_refuses_another_command(self) -> None:
        self.assertIn("takes run, check or profile, not 'walk'", self.configure("walk").stderr)


main()
