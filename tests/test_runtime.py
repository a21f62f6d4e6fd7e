"""The C runtime among the flags of a larger project."""

from bikegen.writing.output import write_files
from support import SMALL, run_tool, tree_of


def test_the_feature_macros_may_come_from_the_command_line(tmp_path):
    write_files(tmp_path, tree_of(SMALL, "portable").files)
    flags = ["-std=c99", "-Werror", "-D_DEFAULT_SOURCE", "-D_CRT_RAND_S"]
    run_tool("cc", *flags, "-c", "src/random.c", cwd=tmp_path)
    assert b"getentropy" in run_tool("nm", "random.o", cwd=tmp_path)
