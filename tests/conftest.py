import pytest
from hypothesis import settings

from bikegen.cli import main
from bikegen.targets import TARGETS

pytest.register_assert_rewrite("support", "comparisons")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(params=["avx512", "avx2_vpclmul", "avx2", "portable"])
def target(request):
    """The name of each target that this machine runs."""
    if missing := TARGETS[request.param].missing_features():
        pytest.skip(f"this machine lacks {', '.join(missing)}")
    return request.param


@pytest.fixture
def run(capsys):
    """Run the command line in this process: (exit status, standard output, standard error)."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run
