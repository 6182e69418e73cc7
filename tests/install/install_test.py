"""Usage: install_test.py SOURCE BUILD VERSION. Heddle works once it is installed or packaged.

With HEDDLE_TEST_CLONE=1, as in CI, both are made from a clone of the source's git URL, which is
deleted before anything runs. That is a whole build, unless ccache holds it.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import HeddleTest, main

source, build, version = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
WORK = Path(tempfile.mkdtemp(prefix="heddle-install-"))
INSTALLED, UNPACKED = WORK / "my tools", WORK / "unpacked"
PROGRAM = build / "tests/programs/cases/funnel_shift"
RECORDING = (source / "tests/programs/cases/funnel_shift.out").read_text()
SETUP_NVDISASM = source / ".deps/nvdisasm/bin/nvdisasm"


def run(*words: str | Path, **variables: str) -> str:
    result = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_clone(clone: Path) -> Path:
    run("git", "clone", "--quiet", "--depth=1", source.as_uri(), clone)
    if (source / ".deps").exists():
        (clone / ".deps").symlink_to(source / ".deps")  # In place of set-up's downloads.
    toolkit = f"-DCUDAToolkit_ROOT={Path(shutil.which('nvcc') or '').parents[1]}"
    run("cmake", "-S", clone, "--preset=ci", "-DHEDDLE_TESTS=OFF", toolkit)
    run("cmake", "--build", clone / "build", CCACHE_BASEDIR=str(clone))
    return clone / "build"


def setUpModule() -> None:
    clone = WORK / "clone"
    built = build_clone(clone) if os.environ.get("HEDDLE_TEST_CLONE") else build
    run("cmake", "--install", built, "--prefix", WORK / "before the move")
    (WORK / "before the move").rename(INSTALLED)
    run("cpack", "--config", built / "CPackConfig.cmake", "-B", WORK)
    run("dpkg-deb", "--extract", WORK / f"heddle_{version}_amd64.deb", UNPACKED)
    shutil.rmtree(clone, ignore_errors=True)


def tearDownModule() -> None:
    shutil.rmtree(WORK)


class Installed(HeddleTest):
    def test_runs_checks_and_profiles(self) -> None:
        for prefix in (INSTALLED, UNPACKED / "usr"):
            for command in (["run"], ["check"], ["profile", "--code=heddle"]):
                with self.subTest(prefix=prefix, command=command):
                    words: list[str | Path] = [prefix / "bin/heddle", *command, PROGRAM]
                    result = self.command(*words, env={"LD_DEBUG": "files"})
                    self.assertEqual((result.returncode, result.stdout), (0, RECORDING))
                    self.assertIn(f"{prefix}/lib/heddle/libheddle.so", result.stderr)
                    self.assertNotIn(f"{build}/lib", result.stderr)

    def test_the_readmes_commands_work(self) -> None:
        manual = UNPACKED / "usr/share/doc/heddle"
        commands = (manual / "README.md").read_text().split("```")[1].split("\n\n")[1]
        (self.folder / "examples").symlink_to(manual / "examples")
        path = {"PATH": f"{UNPACKED}/usr/bin:{os.environ['PATH']}"}
        result = self.command("bash", "-ec", commands.replace(" && ", "\n"), env=path)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(result.stdout.count("is 1179636, and should be 1179636"), 4)

    def test_finds_the_nvdisasm_of_setup(self) -> None:
        if not SETUP_NVDISASM.exists():
            self.skipTest("set-up found the toolkit's nvdisasm")
        words: list[str | Path] = [INSTALLED / "bin/heddle", "profile", "--code=sass", PROGRAM]
        result = self.command(*words, env={"PATH": "/usr/bin:/bin"})
        self.assertEqual((result.returncode, result.stdout), (0, RECORDING), result.stderr)

    def test_package_names_its_libraries_and_holds_nothing_of_nvidias(self) -> None:
        depends = run("dpkg-deb", "--field", WORK / f"heddle_{version}_amd64.deb", "Depends")
        for library in ("libc6", "libstdc++6", "libllvm", "libfmt", "libzstd", "liblz4"):
            self.assertIn(library, depends)
        self.assertNotRegex(depends, "cuda|nvidia")
        self.assertEqual(list(UNPACKED.rglob("nvdisasm")), [])

    def test_libraries_are_not_sought_in_the_checkout_or_the_toolkit(self) -> None:
        entries = run("readelf", "--dynamic", *(UNPACKED / "usr/lib/heddle").iterdir())
        self.assertEqual(set(re.findall(r"PATH.*\[(.*)\]", entries)), {"$ORIGIN"})

    def complete(self, *words: str) -> list[str]:
        script = (
            'source "$0"; COMP_WORDS=(heddle "$@") COMP_CWORD=$#; _heddle; echo ${COMPREPLY[*]}'
        )
        completions = UNPACKED / "usr/share/bash-completion/completions/heddle"
        return run("bash", "-c", script, completions, *words).split()

    def test_man_page_and_completions_have_every_command_and_option(self) -> None:
        page = run("zcat", UNPACKED / "usr/share/man/man1/heddle.1.gz").replace("\\-", "-")
        zsh = (UNPACKED / "usr/share/zsh/vendor-completions/_heddle").read_text()
        commands = re.findall(r"^  (\w+) ", self.heddle("--help").stdout, re.MULTILINE)
        self.assertIn("run", commands)
        self.assertLessEqual(set(commands), set(self.complete("")))
        for command in set(commands) - {"cc"}:  # Its options are nvcc's.
            section = page.split(f".SS heddle {command}\n")[1].split("\n.S")[0]
            completions = [word.lstrip("-") for word in self.complete(command, "-")]
            usage = self.heddle(command, "--help").stdout
            for option in re.findall(r"^ +(?:-\w, *)?--(?!help)([\w-]+)", usage, re.MULTILINE):
                self.assertIn(f"-{option}", section)
                self.assertIn(f"-{option}", zsh)
                self.assertIn(option, completions)

    def test_completes_boards(self) -> None:
        self.assertEqual(self.complete("run", "--gpu", "gtx2"), ["gtx280", "gtx295"])
        self.assertEqual(self.complete("check", "--gpu", "=", "h1"), ["h100"])
        self.assertEqual(self.complete("compare", "--gpu", "t4,h1"), ["t4,h100"])
        self.assertEqual(self.complete("run", "ap"), [])


main()
