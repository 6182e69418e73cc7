"""The cache of compiled kernels, as a program meets it. Arguments: EXECUTABLE NAME.out."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import HeddleTest, main

executable, recording = map(Path, sys.argv[1:3])


class KernelCache(HeddleTest):
    def compiles(self, **env: str) -> bool:
        """Checks one run, and says whether it loaded LLVM."""
        result = self.heddle("run", executable, env=env | {"LD_DEBUG": "files"})
        self.assertEqual((result.returncode, result.stdout), (0, recording.read_text()))
        self.assertNotIn("heddle: ", result.stderr)
        return "libLLVM" in result.stderr

    def test_a_damaged_entry_is_compiled_again(self) -> None:
        self.assertTrue(self.compiles())
        self.assertFalse(self.compiles())
        for entry in self.cache.iterdir():
            whole = entry.read_bytes()
            entry.write_bytes(whole[:100] + bytes(100) + whole[200:])
        self.assertTrue(self.compiles())
        self.assertFalse(self.compiles())

    def test_runs_that_start_together_leave_a_good_cache(self) -> None:
        with ThreadPoolExecutor(4) as pool:
            self.assertTrue(any(list(pool.map(lambda _: self.compiles(), range(4)))))
        self.assertFalse(self.compiles())

    def test_it_can_be_turned_off(self) -> None:
        self.assertTrue(self.compiles(CUDA_CACHE_DISABLE="1"))
        self.assertTrue(self.compiles(CUDA_CACHE_MAXSIZE="0"))
        self.assertFalse(self.cache.exists())


main()
