"""`heddle as`."""

from harness import HeddleTest, main

PTX = """.version 6.0
.target sm_30
.address_size 64
.const .align 4 .b8 table[20];
.visible .entry copy(.param .u64 data, .param .u32 count) {
  .reg .b64 %a; .reg .b32 %v; .shared .align 4 .b8 tile[128];
  ld.param.u64 %a, [data];
  ld.global.b32 %v, [%a];
  st.shared.b32 [tile], %v;
  bar.sync 1;
}
"""


class As(HeddleTest):
    def test_reports_in_the_words_of_ptxas(self) -> None:
        result = self.heddle("as", "-arch=sm_35", "-v", self.write("k.ptx", PTX), "-o", "k.cubin")
        self.assertEqual(
            result.stderr,
            "ptxas info    : 0 bytes gmem, 20 bytes cmem[3]\n"
            "ptxas info    : Compiling entry function 'copy' for 'sm_35'\n"
            "ptxas info    : Function properties for copy\n"
            "    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
            "ptxas info    : Used 4 registers, used 2 barriers, 128 bytes smem, 12 bytes cmem[0]\n",
        )
        self.assertRegex(self.heddle("dump", "k.cubin").stdout, r"k\.ptx:8.*\n(.*MOV.*\n)*.*LDG R")

    def test_gives_the_same_bytes_however_the_file_was_saved(self) -> None:
        cubins = set()
        for text in (PTX, PTX, "\ufeff" + PTX.replace("\n", "\r\n")):
            self.write("k.ptx", text)
            self.assert_prints(self.heddle("as", "--maxrregcount", "24", "k.ptx", "-o", "k"), "")
            cubins.add((self.folder / "k").read_bytes())
        self.assertEqual(len(cubins), 1)

    def test_refuses_bad_input_and_writes_nothing(self) -> None:
        self.write("k.ptx", PTX)
        self.write("bad.ptx", PTX.replace("bar.sync", "bar.sink"))
        self.write("big.ptx", PTX.replace("128", "65536"))
        for arguments, message in (
            (("-arch=sm_20", "k.ptx"), "k.ptx is PTX for compute_30, which sm_20 does not"),
            (("-arch=sm_33", "k.ptx"), "sm_33"),
            (("bad.ptx",), "bad.ptx:10"),
            (("big.ptx",), "big.ptx: copy uses 65536 bytes of static shared memory"),
            (("absent.ptx",), "absent.ptx"),
        ):
            with self.subTest(arguments):
                self.assert_fails(self.heddle("as", *arguments, "-o", "out"), 1, message)
                self.assertFalse((self.folder / "out").exists())


main()
