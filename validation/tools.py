"""Runs compilers and the model, and keeps what they make until its inputs change."""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import TypeVar

ROOT = Path(__file__).resolve().parent.parent
HEDDLE = Path(os.environ.get("HEDDLE", ROOT / "build/bin/heddle"))
KEPT = ROOT / "build/validation"
LOCKS: dict[Path, Lock] = {}

Command = Sequence[str | Path]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def run(command: Command) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stdout}{result.stderr}failed: {' '.join(map(str, command))}")
    return result


def in_parallel(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(work, items))


def kept(name: str, inputs: object, make: Callable[[Path], object]) -> Path:
    """The file that `make` writes, which is made once for the same `inputs`."""
    path = KEPT / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"
    with LOCKS.setdefault(path, Lock()):
        if not path.exists():
            KEPT.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f"{path.name}.{os.getpid()}")
            make(partial)
            partial.rename(path)
    return path


def texts_of(source: Path) -> list[bytes]:
    """Its own, and those of the project's headers that it includes."""
    headers = re.findall(r'^#include "(.+)"', source.read_text(), re.M)
    return [source.read_bytes(), *(t for name in headers for t in texts_of(source.parent / name))]


def build(source: Path, *compiler: str | Path) -> Path:
    inputs = (texts_of(source), compiler[1:])
    return kept(source.stem, inputs, lambda path: run([*compiler, source, "-o", path]))


def model_version() -> list[int]:
    """Changes whenever Heddle is rebuilt."""
    libraries = sorted((HEDDLE.parent.parent / "lib/heddle").glob("*.so*"))
    return [path.stat().st_mtime_ns for path in (HEDDLE, *libraries)]
