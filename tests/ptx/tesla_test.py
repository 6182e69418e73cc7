"""The virtual architecture, and not the board, decides how a program computes."""

from pathlib import Path

from harness import HeddleTest, main

SOURCE = str(Path(__file__).with_name("tesla_arithmetic.cu"))
# The multiply-adds would give 0x1.400c8p-11 fused, and 0x1.401p-11 rounded.
FLOATS = "denormal 0x0p+0\nmultiply-add 0x1.4p-11 0x1.4p-11\n"
LIBRARY = "library -0.3500 20.086 6.9078 32.000 -0.5064 0.8623\n"


class Tesla(HeddleTest):
    def test_floats_flush_and_truncate_and_doubles_are_demoted_below_1_3(self) -> None:
        for target, double in ("compute_10", "1.0000000000"), ("compute_13", "1.0000000001"):
            with self.subTest(target):
                built = self.heddle("cc", f"-arch={target}", SOURCE, "-o", "app")
                self.assertEqual(built.returncode, 0, built.stderr)
                self.assertEqual("Demoting to float" in built.stderr, target == "compute_10")
                self.assert_prints(
                    self.heddle("run", "./app"),
                    f"{FLOATS}double {double}\n{LIBRARY}",
                )


if __name__ == "__main__":
    main()
