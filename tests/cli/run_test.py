"""`heddle run` as a way to start a program: arguments, streams, status and bad input."""

import shutil
import signal

from harness import HEDDLE, HeddleTest, main

SHIM = HEDDLE.parent.parent / "lib/heddle/libheddle_shim.so"


class Starting(HeddleTest):
    def test_arguments_reach_the_program_untouched(self) -> None:
        words = ["--gpu", "t4", "", "[a,b]", "--", "-h", "two words", "$HOME"]
        expected = "".join(f"<{word}>" for word in words)
        for options in ([], ["--threads", "2"], ["--gpu=t4"], ["--gpu", "t4", "--"]):
            with self.subTest(options=options):
                self.assert_prints(self.heddle("run", *options, "printf", "<%s>", *words), expected)

    def test_streams_status_and_signals_are_the_programs(self) -> None:
        result = self.heddle("run", "sh", "-c", "cat; echo said >&2; exit 42", stdin="typed")
        self.assertEqual((result.stdout, result.stderr, result.returncode), ("typed", "said\n", 42))
        self.assertEqual(self.heddle("run", "sh", "-c", "kill $$").returncode, -signal.SIGTERM)

    def test_a_bare_name_may_be_in_the_working_folder(self) -> None:
        self.write("my-app", "#!/bin/sh\necho here", 0o755)
        self.assert_prints(self.heddle("run", "my-app"), "here\n")

    def test_options_override_the_environment(self) -> None:
        show = ["printenv", "HEDDLE_GPU", "HEDDLE_THREADS"]
        env = {"HEDDLE_GPU": "t4", "HEDDLE_THREADS": "3"}
        self.assert_prints(self.heddle("run", *show, env=env), "t4\n3\n")
        options = ["--gpu", "GTX 280", "--threads", "010"]
        self.assert_prints(self.heddle("run", *options, *show, env=env), "gtx280\n10\n")

    def test_a_board_file_is_named_by_its_absolute_path(self) -> None:
        board = self.write("t4.toml", 'version = 1\nbase = "t4"\nsm_count = 2\n')
        result = self.heddle("run", "--gpu", board.name, "printenv", "HEDDLE_GPU")
        self.assert_prints(result, f"{board.resolve()}\n")

    def test_the_users_loader_settings_survive(self) -> None:
        audit = shutil.copy(SHIM, self.folder / "audit.so")
        env = {"LD_PRELOAD": "libm.so.6", "LD_LIBRARY_PATH": "/a:/b", "LD_AUDIT": str(audit)}
        # Twice over, as when a script under Heddle calls it again.
        result = self.heddle("run", HEDDLE, "run", "printenv", *env, env=env)
        self.assert_prints(result, f"libm.so.6\n/a:/b\n{SHIM.resolve()}:{audit}\n")


class BadInput(HeddleTest):
    def test_programs_that_cannot_start(self) -> None:
        self.write("data", "#!/bin/sh\n")
        self.write("text", "hello", 0o755)
        self.write("crlf", "#!/bin/sh\r\necho\r\n", 0o755)
        for program, status, cause in [
            ("./absent", 127, "No such file"),
            ("absent", 127, "PATH"),
            ("absent.cu", 127, "No such file"),
            ("./data", 126, "chmod +x"),
            ("./text", 126, "#!"),
            ("./crlf", 127, "line endings"),
            (".", 126, "folder"),
        ]:
            with self.subTest(program=program):
                self.assert_fails(self.heddle("run", program), status, program, cause)

    def test_command_lines(self) -> None:
        for words, status, cause in [
            ([], 2, "Usage"),
            (["walk"], 2, "'walk' is not a command"),
            (["run"], 2, "PROGRAM is required"),
            (["run", "--fast", "true"], 2, "--fast"),
            (["run", "--threads", "-1", "true"], 2, "--threads"),
            (["run", "--threads", "many", "true"], 2, "'many' is not a whole number"),
            (["run", "--threads", "0", "true"], 1, "from 1 to"),
            (["run", "--gpu", "h1000", "true"], 1, "h100"),
        ]:
            with self.subTest(words=words):
                self.assert_fails(self.heddle(*words), status, cause)

    def test_heddle_apart_from_its_libraries(self) -> None:
        alone = shutil.copy(HEDDLE, self.folder)
        self.assert_fails(self.command(alone, "run", "true"), 1, SHIM.name, "together")


main()
