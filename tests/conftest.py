import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import genecrf
from genecrf.cli import cli

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skip_in_ci((yield))


def fail_skip_in_ci(report):
    """A test may skip for a missing program on a developer's machine, but CI installs them all."""
    if report.skipped and os.environ.get("GENECRF_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def examples_directory():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def data_directory():
    return ROOT / "tests" / "data"


@pytest.fixture(scope="session")
def run_cli():
    """Run the command line in this process, and check its exit status."""

    def run_command(*arguments, exit_code=0, stdin=None):
        result = CliRunner().invoke(cli, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == exit_code, result.stderr
        return result

    return run_command


@pytest.fixture(scope="session")
def example_dataset(examples_directory):
    """The example's genome and genes."""
    return genecrf.read_dataset(
        examples_directory / "arabidopsis.fa", examples_directory / "arabidopsis.gff3"
    )


@pytest.fixture(scope="session")
def example_sequence(example_dataset):
    return example_dataset.genome.fetch("chr1_slice", 0, 10**6).decode()


@pytest.fixture(scope="session")
def arabidopsis_model():
    return genecrf.load_model("arabidopsis")
