"""`heddle gpus`, `heddle occupancy`, and the default board against a real H100."""

import json
from pathlib import Path

from harness import HeddleTest, main

RECORDING = Path(__file__).parent.parent / "programs/workloads/h100-device.json"
PROPERTIES = """#include <iostream>
#include <string>
template <class T> void show(const T& value) { std::cout << value << "\\n"; }
template <int N> void show(const int (&values)[N]) { for (int value : values) show(value); }
int main() {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  int value = 0;
  STATEMENTS
}
"""
# Heddle does not offer what it lacks, so that a program which asks first can do without.
WITHHELD = {
    "sparseCudaArraySupported": 0,
    "deferredMappingCudaArraySupported": 0,
    "timelineSemaphoreInteropSupported": 0,
    "gpuDirectRDMASupported": 0,
    "gpuDirectRDMAFlushWritesOptions": 0,
    "gpuDirectRDMAWritesOrdering": 0,
    "unifiedFunctionPointers": 0,
    "memoryPoolSupportedHandleTypes": 1,  # File descriptors, and not fabric handles.
}


class H100(HeddleTest):
    def test_its_properties_are_the_real_cards(self) -> None:
        statements, expected = [], []
        for key, value in (json.loads(RECORDING.read_text()) | WITHHELD).items():
            if key in ("driver", "nvcc", "ncu") or key.endswith("GetVersion"):
                continue
            if key.startswith("cudaDevAttr"):
                statements.append(f"cudaDeviceGetAttribute(&value, {key}, 0); show(value);")
            else:
                statements.append(f"show(device.{key});")
            expected += value if isinstance(value, list) else [value]
        self.write("show.cu", PROPERTIES.replace("STATEMENTS", "\n".join(statements)))
        self.assert_prints(self.heddle("run", "show.cu"), "".join(f"{x}\n" for x in expected))


class Gpus(HeddleTest):
    def test_it_lists_twenty_boards(self) -> None:
        rows = self.heddle("gpus").stdout.split("\n\n")[0].splitlines()[1:]
        self.assertEqual(len(rows), 20)
        self.assertRegex(rows[0], r"8800gtx +GeForce 8800 GTX +G80 +1.0 +16 +128 +1350 +768 +86 ")

    def test_it_says_where_each_setting_of_a_users_board_comes_from(self) -> None:
        self.write("my card.toml", 'version = 1\nbase = "GTX 280"\n[measured]\nsm_count = 24\n')
        output = self.heddle("gpus", "my card.toml").stdout
        self.assertRegex(output, r"\nsm_count +24 +measured +my card.toml:4\n")
        self.assertRegex(output, r"\nregisters.per_sm +16384 +documented +boards/chips/gt215.toml")

    def test_a_wrong_name_suggests_the_nearest(self) -> None:
        self.assert_fails(self.heddle("gpus", "rtx 4080"), 1, "did you mean 'rtx4090'?")


class Occupancy(HeddleTest):
    def test_it_names_the_limiting_resource(self) -> None:
        for board, registers, shared, share, limit in [
            ("gtx280", "20", "0", "75.0%", "registers"),
            ("gtx480", "20", "0", "100.0%", "warps, registers"),
            ("h100", "32", "49152", "50.0%", "shared memory"),
        ]:
            options = ["--gpu", board, "--registers", registers, "--shared", shared]
            output = self.heddle("occupancy", "--threads", "256", *options).stdout
            self.assertIn(f"Occupancy:     {share}\nLimited by:    {limit}\n", output)

    def test_the_environment_chooses_the_board(self) -> None:
        result = self.heddle("occupancy", "--threads", "32", env={"HEDDLE_GPU": "gtx280"})
        self.assertIn("GeForce GTX 280", result.stdout)

    def test_a_block_that_cannot_launch_is_told_why(self) -> None:
        result = self.heddle("occupancy", "--threads", "1024", "--registers", "80")
        self.assertEqual(result.returncode, 1)
        self.assertIn("at most 768 threads", result.stderr)


main()
