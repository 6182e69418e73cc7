"""Usage: host_test.py PROGRAMS. A host in trouble gives the right result or a clear error."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

from harness import HEDDLE, HeddleTest, Result, main

TESTS = Path(__file__).resolve().parents[1]
PROGRAM = Path(sys.argv[1]) / "cases/funnel_shift"
FAULTY = Path(sys.argv[1]) / "applications/faults"
RECORDING = (TESTS / "programs/cases/funnel_shift.out").read_text()
COMMANDS = ("run", "check", "profile")

CONTEXT = """import ctypes as c, os
cuda, context, module, kernel = c.CDLL("libcuda.so.1"), c.c_void_p(), c.c_void_p(), c.c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0), cuda.cuCtxSetCurrent(context)
"""
# With SIGINT's default action, it says that it has started, and then counts for years.
ENDLESS = """c.CDLL(None).signal(2, None)
cuda.cuModuleLoadData(c.byref(module), b'''.version 8.0 .target sm_90 .address_size 64
.global .u64 n;
.entry k() { .reg .pred p; .reg .b64 r;
again: atom.global.add.u64 r, [n], 1; setp.ne.u64 p, r, -1; @p bra again; }''')
cuda.cuModuleGetFunction(c.byref(kernel), module, b"k")
print(cuda.cuLaunchKernel(kernel, 4, 1, 1, 32, 1, 1, 0, None, None, None), flush=True)
cuda.cuCtxSynchronize()
"""


class HostTest(HeddleTest):
    def assert_right(self, result: Result) -> None:
        self.assertEqual((result.returncode, result.stdout), (0, RECORDING), result.stderr)

    def assert_right_or_says(self, result: Result, cause: str) -> None:
        if (result.returncode, result.stdout) != (0, RECORDING):
            self.assertIn(result.returncode, (0, 1, 126), result.stderr)
            self.assertRegex(result.stderr, f"heddle: .*({cause})")

    def with_mounts(self, prepare: str, *words: str | Path, **variables: str) -> Result:
        """Runs `heddle` after a script whose mounts only those two see."""
        namespace = ["unshare", "--map-root-user", "--mount"]
        if self.command(*namespace, "true").returncode != 0:
            self.skipTest("this user cannot mount a file system")
        script = f'{prepare}; exec "$@"'
        return self.command(*namespace, "sh", "-c", script, "sh", HEDDLE, *words, env=variables)

    def start(self, *words: str | Path) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [HEDDLE, *words],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process


class Disk(HostTest):
    def on_disk(self, prepare: str, *words: str | Path, **variables: str) -> Result:
        """The folder `disk` is a small file system."""
        mount = "mkdir -p disk && mount -t tmpfs -o size=64k none disk"
        return self.with_mounts(f"{mount} && {prepare}", *words, **variables)

    def on_full_disk(self, *words: str | Path, **variables: str) -> Result:
        return self.on_disk(
            "echo old >disk/old; cat /dev/zero >disk/rest 2>&-", *words, **variables
        )

    def test_a_full_cache_keeps_nothing(self) -> None:
        result = self.on_full_disk("run", PROGRAM, CUDA_CACHE_PATH=f"{self.folder}/disk/cache")
        self.assert_prints(result, RECORDING)

    def test_full_temporary_folder(self) -> None:
        for command in COMMANDS:
            with self.subTest(command=command):
                result = self.on_full_disk(command, PROGRAM, TMPDIR=f"{self.folder}/disk")
                self.assert_right_or_says(result, "No space left")

    def test_a_full_temporary_folder_does_not_hide_findings(self) -> None:
        result = self.on_full_disk("check", FAULTY, TMPDIR=f"{self.folder}/disk")
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertNotIn("0 findings", result.stderr)

    def test_a_report_that_does_not_fit_is_an_error(self) -> None:
        for command in ("check", "profile"):
            result = self.on_full_disk(command, "--json", "disk/old", PROGRAM)
            self.assertEqual(result.returncode, 1, result.stderr)
            self.assertIn("cannot write disk/old: No space left", result.stderr)

    def test_output_that_does_not_fit_is_an_error(self) -> None:
        for words in ("gpus", f"dump '{PROGRAM}'"):
            result = self.command("sh", "-c", f'"$0" {words} >/dev/full', HEDDLE)
            self.assert_fails(result, 1, "heddle: cannot write", "No space left")

    def test_a_read_only_home_keeps_nothing(self) -> None:
        home = {"CUDA_CACHE_PATH": "", "XDG_CACHE_HOME": "", "HOME": f"{self.folder}/disk"}
        result = self.on_disk("mount -o remount,ro disk", "run", PROGRAM, **home)
        self.assert_prints(result, RECORDING)

    def test_a_missing_home_is_not_made(self) -> None:
        for home in ("", str(self.folder / "missing")):
            variables = {"CUDA_CACHE_PATH": "", "XDG_CACHE_HOME": "", "HOME": home}
            self.assert_prints(self.heddle("run", PROGRAM, env=variables), RECORDING)
        self.assertEqual(list(self.folder.iterdir()), [])


class Cache(HostTest):
    def test_damaged_entries_are_replaced(self) -> None:
        self.assert_prints(self.heddle("run", PROGRAM), RECORDING)
        whole = {entry: entry.read_bytes() for entry in self.cache.iterdir()}
        self.assertTrue(whole)
        for kept in (slice(0), slice(100), slice(None, None, -1)):
            for entry, contents in whole.items():
                entry.write_bytes(contents[kept])
            self.assert_prints(self.heddle("run", PROGRAM), RECORDING)
            # Made again, an entry is the same to the byte: nothing uninitialised is stored.
            self.assertEqual({entry: entry.read_bytes() for entry in whole}, whole)

    def test_sixteen_runs_share_it_privately_and_within_its_size(self) -> None:
        self.assert_prints(self.heddle("run", PROGRAM), RECORDING)
        room = max(entry.stat().st_size for entry in self.cache.iterdir()) * 3 // 2
        self.cache = self.folder / "shared"
        self.environment |= {"CUDA_CACHE_PATH": str(self.cache), "CUDA_CACHE_MAXSIZE": str(room)}
        self.addCleanup(os.umask, os.umask(0))
        runs = [self.start("run", PROGRAM) for _ in range(16)]
        for run in runs:
            self.assertEqual((*run.communicate(), run.returncode), (RECORDING, "", 0))
        entries = [entry.stat() for entry in self.cache.iterdir()]
        self.assertLessEqual(sum(entry.st_size for entry in entries), room)
        self.assertLessEqual({stat.S_IMODE(entry.st_mode) for entry in entries}, {0o600})
        self.assertEqual(stat.S_IMODE(self.cache.stat().st_mode), 0o700)


class Memory(HostTest):
    def test_limits_on_the_process(self) -> None:
        for limit in ("-d 4000", "-d 16000", "-d 300000", "-d 330000", "-v 100000", "-v 4000000"):
            for command in COMMANDS:
                with self.subTest(limit=limit, command=command):
                    script = f'ulimit {limit}; exec "$@"'
                    result = self.command("sh", "-c", script, "sh", HEDDLE, command, PROGRAM)
                    self.assert_right_or_says(result, "memory|cannot start|failed to map")

    def test_a_host_that_is_nearly_full_is_named(self) -> None:
        self.write("meminfo", "MemAvailable:  20000 kB\nSwapFree:  0 kB\n")
        # The watcher ends once it has spoken.
        program = f"""{CONTEXT}
cuda.cuMemAlloc_v2(c.byref(module), c.c_size_t(1 << 30))
while os.system(f"grep -qs heddle-memory /proc/{{os.getpid()}}/task/*/comm") == 0: pass"""
        words = ["run", sys.executable, "-c", program]
        result = self.with_mounts("mount --bind meminfo /proc/meminfo", *words)
        self.assertIn("heddle: the host is running out of memory", result.stderr)
        self.assert_prints(self.heddle(*words[:3], program.rpartition("\n")[0]), "")


class Interrupt(HostTest):
    def setUp(self) -> None:
        super().setUp()
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir()
        self.environment["TMPDIR"] = str(self.scratch)

    def assert_ends_cleanly(self, process: subprocess.Popen[str]) -> None:
        os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
        _, errors = process.communicate(timeout=120)
        self.assertEqual(process.returncode, -signal.SIGINT, errors)
        self.assertEqual(list(self.scratch.glob("heddle*")), [])

    def test_during_a_kernel(self) -> None:
        for command in COMMANDS:
            with self.subTest(command=command):
                process = self.start(command, sys.executable, "-c", CONTEXT + ENDLESS)
                self.assertEqual(process.stdout and process.stdout.readline(), "0\n")
                self.assert_ends_cleanly(process)

    def test_during_a_build(self) -> None:
        os.mkfifo(self.folder / "slow.h")
        process = self.start("run", self.write("app.cu", '#include "slow.h"\n'))
        with open(self.folder / "slow.h", "w"):  # Returns once the compiler is reading it.
            self.assert_ends_cleanly(process)


main()
