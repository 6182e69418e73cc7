"""Usage: runtime_test.py SCENES CALL-LIST COMPATIBILITY-PAGE TOOLKIT-LIBRARIES."""

import ctypes
import sys
from pathlib import Path

from harness import HEDDLE, HeddleTest, main

scenes, call_list, page, toolkit = map(Path, sys.argv[1:5])
LIBRARIES = HEDDLE.parent.parent / "lib/heddle"


class Scenes(HeddleTest):
    def test_a_fault_is_told_once_and_a_reset_clears_it(self) -> None:
        result = self.heddle("run", "--threads", "4", scenes, "faults")
        self.assertEqual(result.stdout, "0 700 5 718\n")
        first, second = result.stderr.splitlines()
        self.assertIn("address 0x0 in kernel store(int*, int), block (", first)
        self.assertIn("in kernel call(", second)

    def test_blocking_launches_report_their_own_faults(self) -> None:
        result = self.heddle("run", scenes, "faults", env={"CUDA_LAUNCH_BLOCKING": "1"})
        self.assertEqual(result.stdout, "700 700 5 718\n")

    def test_bad_handles_are_errors_and_a_missing_call_is_named_once(self) -> None:
        result = self.heddle("run", scenes, "handles")
        self.assertEqual(result.stdout, "400 400 400 801 801\n")
        self.assertEqual(result.stderr, "heddle: cudaGraphicsUnregisterResource is not supported\n")

    def test_per_thread_streams_and_calls_at_exit(self) -> None:
        result = self.heddle("run", "--threads", "1", scenes, "per-thread")
        self.assert_prints(result, "3\nat exit 9\n")

    def test_printf_follows_c_but_stores_nothing(self) -> None:
        self.assert_prints(
            self.heddle("run", scenes, "printf"),
            "[    1] [2   ] [3.14] [   ab] [(null)]\n"
            "8 [1099511627776] [ffffffffffffffff] [4464] [0xabc] [1E-09] [%n] [ 7]\n",
        )

    def test_devices_reach_each_other_only_as_peers(self) -> None:
        board = self.write("pair.toml", 'version = 1\nbase = "h100"\ndevices = 2\n')
        result = self.heddle("run", "--gpu", board, scenes, "devices")
        self.assertEqual(result.stdout, "0 2 7 700 7\n", result.stderr)
        self.assertEqual(self.heddle("run", "--gpu", board, scenes, "pools").stdout, "0\n700\n")

    def test_advice_on_part_of_a_range_leaves_the_rest(self) -> None:
        self.assert_prints(self.heddle("run", scenes, "advice"), "1010\n1111\n")

    def test_a_feature_that_the_board_lacks_is_named(self) -> None:
        self.assertEqual(
            self.heddle("run", "--gpu", "gtx280", scenes, "advice").stderr,
            "heddle: cudaMallocManaged fails, as the GeForce GTX 280 has no managed memory\n",
        )

    def test_devices_can_be_hidden(self) -> None:
        for visible, output in (("1", "0 1\n"), ("", "100 0\n"), ("-1,0", "100 0\n")):
            result = self.heddle(
                "run", "--gpu", "gtx295", scenes, "devices", env={"CUDA_VISIBLE_DEVICES": visible}
            )
            self.assert_prints(result, output)
        result = self.heddle("run", scenes, "devices", env={"CUDA_VISIBLE_DEVICES": "3"})
        self.assertIn("CUDA_VISIBLE_DEVICES is '3'", result.stderr)


class Libraries(HeddleTest):
    def exports(self, library: Path) -> set[str]:
        lines = self.command("nm", "-D", "--defined-only", library).stdout.splitlines()
        return {line.split()[2] for line in lines if line.split()[1] != "A"}

    def test_every_name_of_the_runtime_resolves_with_its_version(self) -> None:
        theirs = self.exports(toolkit / "libcudart.so")
        self.assertIn("cudaMalloc@@libcudart.so.13", theirs)
        self.assertEqual(theirs - self.exports(LIBRARIES / "libcudart.so.13"), set())

    def test_only_entry_points_are_exported(self) -> None:
        for name in self.exports(LIBRARIES / "libheddle.so"):
            self.assertRegex(name, "^heddle(12)?_(__)?cu")

    def test_each_version_has_its_own_layout_and_all_share_their_state(self) -> None:
        old, new, driver = (
            ctypes.CDLL(str(LIBRARIES / name))
            for name in ("libcudart.so.12", "libcudart.so.13", "libcuda.so.1")
        )
        # The offsets of multiProcessorCount, and the sizes of cudaDeviceProp.
        for get, offset, size in (
            (old.cudaGetDeviceProperties_v2, 388, 1032),
            (new.cudaGetDeviceProperties, 384, 1008),
        ):
            words = (ctypes.c_int * 300)(*[-7] * 300)
            self.assertEqual(get(words, 0), 0)
            self.assertEqual((words[offset // 4], list(words).index(-7) * 4), (132, size))
        for library, major in ((old, 12), (new, 13)):
            version = ctypes.c_int()
            library.cudaRuntimeGetVersion(ctypes.byref(version))
            self.assertEqual(version.value // 1000, major)
        pointer = ctypes.c_void_p()
        self.assertEqual(old.cudaMalloc(ctypes.byref(pointer), ctypes.c_size_t(4)), 0)
        self.assertEqual((driver.cuMemFree_v2(pointer), new.cudaFree(pointer)), (0, 1))

    def test_the_page_lists_the_calls(self) -> None:
        text = page.read_text()
        listed = text[text.index("\n### Runtime calls, built") :]
        self.assertEqual(listed, call_list.read_text(), f"end {page} with {call_list}")


main()
