"""Atomic output: a file under its final name is complete."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from genecrf.errors import InputError

FilePath = str | os.PathLike[str]

_STDIN, _STDOUT = 0, 1
_MAX_SYMLINK_DEPTH = 40


@contextmanager
def write_atomically(path: FilePath) -> Iterator[Path]:
    """Yield a path to write, whose content reaches `path` only if the block raises no exception.

    A file that is replaced keeps its mode and group. A pipe or a device is written directly.
    """
    output = Path(path)
    with name_write_errors(path):
        if output.is_fifo() or output.is_char_device():
            yield output
        elif (descriptor := _find_descriptor(path)) is not None:
            # Reopening or replacing a redirected file would discard what the shell has written to it.
            with tempfile.NamedTemporaryFile() as buffer, open(descriptor, "wb", closefd=False) as stream:
                yield Path(buffer.name)
                shutil.copyfileobj(buffer, stream)
        else:
            yield from _replace_file(output)


def _replace_file(path: Path) -> Iterator[Path]:
    check_writable(path)
    final_path = path.resolve()
    temporary_path = final_path.with_name(f".{final_path.name[:50]}.{os.urandom(4).hex()}.part")
    previous = final_path.stat() if final_path.exists() else None
    try:
        temporary_path.touch(0o600 if previous else 0o666, exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        yield temporary_path
        if previous:
            with suppress(PermissionError):  # not a member of the group, or a file system without groups
                os.chown(temporary_path, -1, previous.st_gid)
            with suppress(PermissionError):
                temporary_path.chmod(stat.S_IMODE(previous.st_mode))
        temporary_path.replace(final_path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def name_write_errors(output_name: FilePath) -> Iterator[None]:
    """Add `output_name` as a note to an OSError without a file name, such as that of a full disk."""
    try:
        yield
    except OSError as error:
        if not error.filename:
            error.add_note(os.fspath(output_name))
        raise


@contextmanager
def open_text_output(path: FilePath | None) -> Iterator[TextIO]:
    """Yield a text stream that writes `path` atomically, or standard output if `path` is None or `-`."""
    if path is None or is_standard_output(path):
        with name_write_errors("standard output"):
            yield sys.stdout
            sys.stdout.flush()
        return
    with (
        write_atomically(path) as temporary_path,
        open(temporary_path, "w", encoding="utf-8", errors="surrogateescape", newline="\n") as stream,
    ):
        yield stream


def is_standard_output(path: FilePath | None) -> bool:
    """Return whether `path` is `-` or another name of standard output, such as /dev/stdout."""
    return path is not None and (path == "-" or _find_descriptor(path) == _STDOUT)


def check_writable(*paths: FilePath | None) -> None:
    """Raise InputError if one of the files `paths` cannot be written. Call it before a long computation."""
    for path in paths:
        if not path or path == "-" or _find_descriptor(path) is not None:
            continue
        output = Path(path).resolve()
        if output.exists() and not os.access(output, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only.")
        if not (output.is_fifo() or output.is_char_device() or os.access(output.parent, os.W_OK)):
            raise InputError(f"Cannot write {path}: its directory is missing or read-only.")


def check_output_paths(inputs: Iterable[FilePath | None], outputs: Iterable[FilePath | None]) -> None:
    """Raise InputError if one of `outputs` would overwrite one of `inputs` or another output.

    `-` is standard input or output, and None is skipped.
    """
    roles = {_identify_file(path, _STDIN): "an input" for path in inputs if path}
    for path in filter(None, outputs):
        identity = _identify_file(path, _STDOUT)
        if identity and identity in roles:
            name = "Standard output" if path == "-" else path
            raise InputError(f"{name} is also {roles[identity]}. Give this output another name.")
        roles[identity] = "another output"


def _identify_file(path: FilePath, standard_descriptor: int) -> Hashable | None:
    """Return a value that all names of a file share, or None for a terminal, a socket or /dev/null."""
    try:
        status = os.stat(standard_descriptor if path == "-" else path)
    except OSError:
        return Path(path).resolve()
    is_shareable = stat.S_ISCHR(status.st_mode) or stat.S_ISSOCK(status.st_mode)
    return None if is_shareable else (status.st_dev, status.st_ino)


def _find_descriptor(path: FilePath) -> int | None:
    """Return N if `path` is /dev/fd/N or a symbolic link to it."""
    link = Path(path)
    for _ in range(_MAX_SYMLINK_DEPTH):
        if link.name.isdecimal() and link.parent.resolve() == Path("/dev/fd").resolve():
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None
