"""Input past a stated limit is refused by name, before it costs much time or 1 GB."""

import struct
from pathlib import Path

from harness import HEDDLE, HeddleTest, main

GIB = 1 << 30
HEADING = ".version 9.0\n.target sm_90\n.address_size 64\n"
LZ4, ZSTD = 0x2000, 0x8000


def kernel(body: str) -> str:
    return f"{HEADING}.entry k() {{\n{body}\n}}\n"


def fat_binary(compression: int, claimed_bytes: int) -> bytes:
    """One compute_90 PTX image, of eight bytes before it is decompressed."""
    entry = struct.pack(
        "<HHIQIIIIQQQQ", 1, 0x101, 64, 8, 8, 0, 0, 90, 0, compression, 0, claimed_bytes
    )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry) + 8) + entry + bytes(8)


class Limits(HeddleTest):
    def assert_refused(self, command: str, path: Path | str, cause: str) -> None:
        """The system's own limits end a refusal that takes more."""
        script = 'ulimit -t 5; ulimit -v 976562; exec "$@"'
        result = self.command("sh", "-c", script, "sh", HEDDLE, command, path)
        self.assertEqual(result.returncode, 1, result.stderr[:500])
        self.assertIn(str(path), result.stderr)
        self.assertIn(cause, result.stderr)
        self.assertLess(len(result.stderr), 1000)

    def padded(self, text: str, size: int) -> Path:
        path = self.write("large", text)
        with path.open("r+b") as file:
            file.truncate(size)
        return path

    def test_size_of_files(self) -> None:
        for command, size, cause in (
            ("as", GIB + 1, "1024 MB"),
            ("dump", GIB + 1, "1024 MB"),
            ("dump", 100 * GIB, "MB"),
            ("gpus", GIB, "32 KB"),
        ):
            with self.subTest(command=command, size=size):
                self.assert_refused(command, self.padded(HEADING, size), cause)

    def test_endless_streams(self) -> None:
        for command in ("as", "dump"):
            self.assert_refused(command, "/dev/zero", "256 MB")

    def test_decompressed_size(self) -> None:
        path = self.folder / "bomb.fatbin"
        for compression in (LZ4, ZSTD):
            for size, cause in ((GIB + 1, "1024 MB"), (1 << 63, "1024 MB"), (GIB, "damaged")):
                with self.subTest(compression=compression, size=size):
                    path.write_bytes(fat_binary(compression, size))
                    self.assert_refused("dump", path, cause)

    def test_nesting_and_counts_in_ptx(self) -> None:
        many = 200_000
        for name, text, cause in (
            ("scopes", kernel("{" * many + "}" * many), "256"),
            ("parentheses", kernel(f".reg .b32 r; mov.b32 r, {'(' * many}1{')' * many};"), "256"),
            ("signs", kernel(f".reg .b32 r; mov.b32 r, {'-~' * many}1;"), "256"),
            ("choices", kernel(f".reg .b32 r; mov.b32 r, {'0?1:' * many}1;"), "256"),
            ("dimensions", f"{HEADING}.global .b8 a{'[1]' * many};", "256"),
            ("initialiser", f"{HEADING}.global .b8 a[1] = {'{' * many}1{'}' * many};", ":4"),
            ("registers", kernel(".reg .b32 r<4194305>;"), "4194304"),
            (
                "families",
                kernel("".join(f".reg .b32 r{n}_<4000000>;" for n in range(99))),
                "4194304",
            ),
            ("values", kernel(".reg .b32 r;" + "fns.b32 r, r, r, r;" * many), "2097152"),
            ("words", kernel("{.param .b8 a[32764];}" * 600), "2097152"),
            ("targets", kernel(f"a: .branchtargets {'b,' * many}b; b:"), "65536"),
            ("variables", f"{HEADING}.global .b8 a<65537>;", "65536"),
            ("data", f"{HEADING}.global .b8 a[2][{GIB}] = {{{{1}}, {{1}}}};", "initiali"),
            ("frame", kernel(".local .b8 a[524289];"), "524288"),
            ("parameters", f"{HEADING}.entry k(.param .b8 a[32765]) {{}}", "32764"),
            ("name", kernel("x" * many + ";"), ":5"),
        ):
            with self.subTest(name):
                self.assert_refused("as", self.write("input.ptx", text), cause)

    def test_nesting_in_board_files(self) -> None:
        for text in (
            f"a = {'[' * 16000}{']' * 16000}",
            f"{'a.' * 16000}a = 1",
            "a = " + "{a=" * 10000,
        ):
            self.assert_refused("gpus", self.write("board.toml", f"version = 1\n{text}\n"), ":2")


main()
