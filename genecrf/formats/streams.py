"""Input from files, pipes and `-`, compressed or not."""

import codecs
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

from genecrf.errors import InputError
from genecrf.util.atomic_files import FilePath

MAX_LINE_BYTES = 1 << 24
_BUFFER_SIZE = 1 << 16
_COMPRESSION_MAGICS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")  # gzip, bzip2, xz, zstd
_BGZF_FIELD = b"\x06\x00BC\x02\x00"
_BGZF_END_MARKER = b"\x1b\x00\x03\x00" + bytes(8)


def get_display_name(path: FilePath) -> str:
    """Return the name of the input `path` for messages."""
    return "standard input" if path == "-" else os.fspath(path)


@contextmanager
def open_binary(path: FilePath) -> Iterator[io.BufferedReader]:
    """Yield the decompressed bytes of `path`, without a byte order mark. The first `peek` returns 64 kB."""
    name = get_display_name(path)
    with ExitStack() as stack:
        try:
            file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from error
        stream = _make_reader(file.read)
        if stream.peek().startswith(_COMPRESSION_MAGICS):
            stream = stack.enter_context(decompress_stream(stream, name))
        if stream.peek().startswith(codecs.BOM_UTF8):
            stream.read(len(codecs.BOM_UTF8))
        yield stream


@contextmanager
def decompress_stream(stream: io.BufferedReader, name: str) -> Iterator[io.BufferedReader]:
    """Yield the decompressed bytes of `stream`, in a format detected from them. `name` is for messages."""
    from xopen import xopen  # takes 12 ms, which plain files do not need

    # The wrapper has no file name, so xopen ignores the extension.
    is_bgzip = stream.peek()[10:16] == _BGZF_FIELD
    with xopen(
        _require_end_marker(stream) if is_bgzip else _make_reader(stream.read), "rb", threads=0
    ) as decompressed:

        def read(size: int) -> bytes:
            try:
                return decompressed.read(size)
            except EOFError as error:
                raise InputError(f"{name} is truncated. Copy or download it again.") from error
            except Exception as error:  # each decompressor has its own exception class
                raise InputError(f"{name} is corrupt ({error}). Copy or download it again.") from error

        yield _make_reader(read)


@contextmanager
def open_text(path: FilePath, *, is_strict: bool = False) -> Iterator[TextIO]:
    """Yield the decompressed text of `path`, with universal newlines. See `decode_text` for `is_strict`."""
    with open_binary(path) as stream:
        yield decode_text(stream, get_display_name(path), is_strict=is_strict)


def decode_text(stream: io.BufferedReader, name: str, *, is_strict: bool = False) -> io.TextIOWrapper:
    """Decode a `stream` from `open_binary`, limiting lines to MAX_LINE_BYTES. `name` is for messages.

    Invalid UTF-8 raises InputError if `is_strict`, and otherwise becomes U+FFFD.
    """
    check_text_input(stream.peek(), name)
    validator = codecs.getincrementaldecoder("utf-8")()
    line_length, line_number = 0, 1

    def read(size: int) -> bytes:
        nonlocal line_length, line_number
        block = stream.read(min(size, _BUFFER_SIZE))
        line_length = 0 if b"\n" in block or b"\r" in block else line_length + len(block)
        if line_length > MAX_LINE_BYTES:
            raise InputError(f"{name} has a line longer than 16 MiB, the limit. Is it the right file?")
        if is_strict:
            try:
                validator.decode(block, final=not block)
            except UnicodeDecodeError as error:
                line_number += error.object.count(b"\n", 0, error.start)
                raise InputError(
                    f"{name}, line {line_number}: byte {error.object[error.start]:#x} is not UTF-8. "
                    "Save the file as UTF-8, for example with `iconv -f cp1252 -t utf-8`."
                ) from error
            line_number += block.count(b"\n")
        return block

    return io.TextIOWrapper(_make_reader(read), encoding="utf-8", errors="replace")


def check_text_input(head: bytes, name: str) -> None:
    """Raise InputError if `head`, the first bytes of the input `name`, is of a common non-text format."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(f"{name} is UTF-16 text. Save it as UTF-8.")
    if head.startswith(b"PK\x03\x04") or head[257:262] == b"ustar":
        raise InputError(f"{name} is an archive or a spreadsheet. Give the text file that it contains.")
    if b"\0" in head:
        raise InputError(f"{name} contains binary data, not text. Is it the right file?")
    if head.lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml", b"<head")):
        raise InputError(f"{name} looks like HTML, not FASTA or any other data. Download it again.")


def _require_end_marker(stream: io.BufferedReader) -> io.BufferedReader:
    """Wrap a bgzip `stream` to raise EOFError if it is truncated between blocks, which is valid gzip."""
    tail = b""

    def read(size: int) -> bytes:
        nonlocal tail
        block = stream.read(size)
        if not block and tail != _BGZF_END_MARKER:
            raise EOFError
        tail = (tail + block[-len(_BGZF_END_MARKER) :])[-len(_BGZF_END_MARKER) :]
        return block

    return _make_reader(read)


class _CallbackReader(io.RawIOBase):
    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._read(len(buffer))
        buffer[: len(block)] = block
        return len(block)


def _make_reader(read: Callable[[int], bytes]) -> io.BufferedReader:
    return io.BufferedReader(_CallbackReader(read), _BUFFER_SIZE)
