"""The command line. Each subcommand's module imports the library only when it runs, so --help is quick."""

import ctypes
import errno
import gc
import importlib
import io
import logging
import os
import signal
import sys
import tempfile
from typing import Any

import click

from genecrf import __version__
from genecrf.errors import InputError

_COMMAND_MODULES = {
    "predict": "predict",
    "train": "train",
    "adapt": "adapt",
    "blastx-features": "blastx_features",
    "rna-features": "rna_features",
    "eval": "evaluate",
    "convert": "convert",
    "models": "models",
    "workflow": "workflow",
    "mentions": "mentions",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMAND_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMAND_MODULES:
            return None
        return importlib.import_module(f"genecrf.cli.{_COMMAND_MODULES[cmd_name]}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            ctx.exit(130)
        except MemoryError as error:
            raise click.ClickException(
                "Out of memory. Raise the memory limit, or lower --threads."
            ) from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click exits quietly on a closed pipe
            raise click.ClickException(_describe_os_error(error)) from error


def _describe_os_error(error: OSError) -> str:
    if error.filename:
        return f"{error.filename}: {error.strerror}."
    if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"{error.strerror or error}."
    # A failed write does not identify its file. The notes name the outputs that were open.
    temporary_files = (
        f"a temporary file in {tempfile.tempdir or '$TMPDIR'} (set TMPDIR to use another directory)"
    )
    return (
        f"Cannot write {' or '.join([*getattr(error, '__notes__', ()), temporary_files])}: {error.strerror}."
    )


class _LevelFormatter(logging.Formatter):
    """Prefixes warnings and errors with their level."""

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{record.levelname.title()}: " if record.levelno >= logging.WARNING else ""
        return prefix + super().format(record)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="genecrf")
@click.option("-q", "--quiet", is_flag=True, help="Print only warnings and errors.")
def cli(quiet: bool) -> None:
    """Find protein-coding genes in DNA with a conditional random field."""
    handler = logging.StreamHandler()
    handler.setFormatter(_LevelFormatter())
    log = logging.getLogger("genecrf")
    log.handlers = [handler]
    log.setLevel(logging.WARNING if quiet else logging.INFO)


def _configure_allocator() -> None:
    """Stop glibc from unmapping each chunk's arrays: the page faults can double the run time."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 1 << 29)
        mallopt(mmap_threshold, 1 << 25)


def main() -> None:
    # We run our own threads: a BLAS pool would cost start-up time and break `-t 1`.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _configure_allocator()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    # Unwinding the stack removes temporary files. A signal that is ignored, as under nohup, stays so.
    for stop_signal in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop_signal) == signal.SIG_DFL:
            signal.signal(stop_signal, lambda signal_number, _: sys.exit(128 + signal_number))
    # Imports and parsers create many long-lived objects and few cycles.
    gc.set_threshold(200_000)
    # A scanning thread needs the GIL briefly but often, and must not wait 5 ms each time while genes are written.
    sys.setswitchinterval(1e-4)
    try:
        cli()
    finally:
        # Skipping the collection at exit saves a tenth of a short run. PyTorch's extensions would report leaks.
        if "torch" not in sys.modules:
            gc.freeze()
