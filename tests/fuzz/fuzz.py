#!/usr/bin/env python3
"""Fuzzes Heddle's parsers. `make fuzz` builds what this needs; see docs/hardening.md."""

import argparse
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build-fuzz/runs"
MAX_BYTES = 16384
Seeder = Callable[[Path], Iterator[bytes]]


def made_by(*command: str | Path) -> Iterator[bytes]:
    """What a tool writes to the file `made`, unless it refuses its input."""
    if subprocess.run(command, cwd=WORK, capture_output=True, check=False).returncode == 0:
        yield (WORK / "made").read_bytes()


def one_of(choices: list[str], ptx: Path) -> str:
    return choices[ptx.stat().st_size % len(choices)]


def nvidia_cubins(ptx: Path) -> Iterator[bytes]:
    for target in (one_of(["sm_75", "sm_80", "sm_89"], ptx), "sm_90a"):
        if cubins := list(made_by("ptxas", f"-arch={target}", "-lineinfo", ptx, "-o", "made")):
            yield from cubins
            return


def ptx_seeds(ptx: Path) -> Iterator[bytes]:
    yield re.sub(rb"//.*|^\s+", b"", ptx.read_bytes(), flags=re.MULTILINE)


def fat_binary_seeds(ptx: Path) -> Iterator[bytes]:
    flags = one_of(["--compress=false", "--compress-mode=speed", "--compress-mode=size"], ptx)
    images = [f"--image3=kind=ptx,sm=90,file={ptx}"]
    for cubin in nvidia_cubins(ptx):
        (WORK / "image").write_bytes(cubin)
        images.append("--image3=kind=elf,sm=90,file=image")
    yield from made_by("fatbinary", "--create=made", "-64", "--compress-all", flags, *images)
    section, member = "--rename-section=.data=.nv_fatbin", "an_object_with_a_long_name.o"
    for host_object in made_by("objcopy", "-Ibinary", "-Oelf64-x86-64", section, "made"):
        (WORK / "made").rename(WORK / member)
        yield host_object
        yield from made_by("ar", "rc", "made", member)


def cubin_seeds(ptx: Path) -> Iterator[bytes]:
    yield from made_by(ROOT / "build/bin/heddle", "as", ptx, "-o", "made")
    yield from nvidia_cubins(ptx)


def disassembly_seeds(ptx: Path) -> Iterator[bytes]:
    """Each function whole, as the kernel `k`, and then its straight-line code in short pieces."""
    heading = '\t.section\t.text.k,"ax"\nk:\n'
    for _ in nvidia_cubins(ptx):
        listing = subprocess.check_output(
            ["nvdisasm", "-c", "-hex", "-gi", WORK / "made"], text=True
        )
        for function in re.split(r"\.section.*", re.sub(r"[ \t]+", " ", listing))[1:]:
            yield (heading + function).encode()
            # Without the encodings, a function twice as long fits.
            yield (heading + re.sub(r"/\* 0x.*\n /\* 0x.*", "/* 0x0 */", function)).encode()
            rows = re.findall(r"/\*\w+\*/([^`\n]*\n.*\n)", function)
            for start in range(0, len(rows), 8):
                piece = [*rows[start : start + 8], " EXIT ; /* 0x0 */\n"]
                yield (
                    heading + "".join(f"/*{16 * at:x}*/{row}" for at, row in enumerate(piece))
                ).encode()


SEEDERS: dict[str, Seeder] = {
    "ptx": ptx_seeds,
    "fat_binary": fat_binary_seeds,
    "cubin": cubin_seeds,
    "disassembly": disassembly_seeds,
}


def compile_cases() -> Path:
    """A folder with the PTX of the tests' small programs."""
    folder = WORK / "cases"
    if not folder.exists():
        folder.mkdir(parents=True)
        cases = (ROOT / "tests/programs/cases").glob("*.cu")
        subprocess.run(["nvcc", "-ptx", "-arch=sm_90", "-rdc=true", *cases], cwd=folder, check=True)
    return folder


def sample_forms() -> Path:
    """A folder of PTX with every kind of instruction."""
    folder = WORK / "forms"
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        [ROOT / "build-fuzz/bin/form_seeds", ROOT / "tests/conformance/forms", folder], check=True
    )
    return folder


def sow(corpus: Path, seeder: Seeder, folders: list[Path]) -> None:
    for folder in folders:
        for ptx in sorted(folder.resolve().rglob("*.ptx")):
            for seed in seeder(ptx):
                if len(seed) <= MAX_BYTES:
                    (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def cpu_seconds() -> float:
    """Of the child processes so far. On a busy machine it is far less than the time allowed."""
    times = os.times()
    return times.children_user + times.children_system


def fuzz(target: str, seconds: int, seed_folders: list[Path]) -> bool:
    corpus, faults = WORK / target / "corpus", WORK / target / "faults"
    for folder in (corpus, faults):
        folder.mkdir(parents=True, exist_ok=True)
    sow(corpus, SEEDERS[target], seed_folders)
    command = [
        str(ROOT / "build-fuzz/bin/fuzzer"),
        f"-max_total_time={seconds}",
        f"-max_len={MAX_BYTES}",
        f"-artifact_prefix={faults}/",
        *["-timeout=60", "-rss_limit_mb=2048", "-malloc_limit_mb=1025"],
        *["-fork=1", "-ignore_crashes=1", "-ignore_timeouts=1", "-ignore_ooms=1"],
        *map(str, [corpus, *ROOT.glob(f"tests/fuzz/inputs/{target}")]),
    ]
    before = cpu_seconds()
    subprocess.run(command, env=os.environ | {"FUZZ_TARGET": target}, check=False)
    found = [path for path in faults.iterdir() if not path.name.startswith("slow-unit")]
    print(f"{target}: {len(found)} faulty inputs in {faults}, {cpu_seconds() - before:.0f} CPU-s")
    return not found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(SEEDERS))
    parser.add_argument("--seconds", type=int, default=1200, help="for each target")
    parser.add_argument(
        "--seeds", type=Path, action="append", help="a folder of PTX files to make seeds from"
    )
    options = parser.parse_args()
    if unknown := set(options.targets) - set(SEEDERS):
        parser.error(f"there is no target {unknown.pop()}")
    folders = options.seeds or [compile_cases(), sample_forms(), ROOT / "tests/fuzz/seeds"]
    passed = [fuzz(target, options.seconds, folders) for target in options.targets or SEEDERS]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
