"""Tagging a whole file."""

import logging
from collections.abc import Iterator
from itertools import tee

from genecrf.errors import InputError
from genecrf.formats.streams import decode_text, get_display_name, open_binary
from genecrf.mentions import biocreative, text_formats
from genecrf.mentions.tagger import Tagger
from genecrf.mentions.values import Document, Mention
from genecrf.util.atomic_files import FilePath, check_output_paths, open_text_output
from genecrf.util.progress import create_progress_bar

log = logging.getLogger(__name__)

_PARSERS = {
    "biocreative": biocreative.parse_sentences,
    "text": text_formats.parse_text,
    "pubtator": text_formats.parse_pubtator,
}
_FORMATTERS = {
    "biocreative": biocreative.format_biocreative,
    "jsonl": text_formats.format_jsonl,
    "pubtator": text_formats.format_pubtator,
}


def tag_file(
    tagger: Tagger,
    path: FilePath,
    output: FilePath | None = None,
    input_format: str | None = None,
    output_format: str | None = None,
) -> None:
    """Tag a file, streaming.

    Args:
        tagger: The model.
        path: The input file in UTF-8, plain or compressed, or `-`.
        output: The output file, or None for standard output.
        input_format: `biocreative`, `text` or `pubtator`. By default it is detected from the first lines.
        output_format: `biocreative`, `jsonl` or `pubtator`. The default is `jsonl` for text, else the input's.
    """
    for name, choices in ((input_format, _PARSERS), (output_format, _FORMATTERS)):
        if name and name not in choices:
            raise InputError(f"There is no format {name!r}. Choose from {', '.join(choices)}.")
    check_output_paths([path], [output or "-"])
    source = get_display_name(path)
    with open_binary(path) as stream, open_text_output(output) as output_stream:
        head = stream.peek()
        lines = decode_text(stream, source, is_strict=True)
        input_format = input_format or _detect_format(head, source)
        if input_format == "text":
            lines.reconfigure(newline="")  # offsets count both characters of CR LF
        format_mentions = _FORMATTERS[output_format or ("jsonl" if input_format == "text" else input_format)]
        inputs, documents = tee(_PARSERS[input_format](lines, source))
        results = _tag_documents(tagger, inputs, input_format)
        progress_bar = create_progress_bar("Tagging", iterable=documents, unit=" texts")
        for document, mentions in zip(progress_bar, results, strict=True):
            output_stream.write(format_mentions(document, mentions))


def _detect_format(head: bytes, source: str) -> str:
    lines = [line.decode(errors="replace") for line in head.splitlines() if line.strip()]
    if lines and text_formats.PUBTATOR_TEXT.match(lines[0]):
        return "pubtator"
    if not lines or 2 * sum(map(biocreative.starts_with_id, lines)) > len(lines):
        return "biocreative"
    log.warning(
        "the lines of %s do not start with IDs, so it is read as --format text. "
        "If the first word is an ID, give --format biocreative.",
        source,
    )
    return "text"


def _tag_documents(
    tagger: Tagger, documents: Iterator[Document], input_format: str
) -> Iterator[list[Mention]]:
    if input_format == "pubtator":
        return _tag_abstracts(tagger, documents)
    texts = (document.text for document in documents)
    return tagger.tag_texts(texts) if input_format == "text" else tagger.tag_sentences(texts)


def _tag_abstracts(tagger: Tagger, documents: Iterator[Document]) -> Iterator[list[Mention]]:
    """Tag titles separately from abstracts, since a title need not end in a full stop."""
    inputs, outputs = tee(map(text_formats.split_title, documents))
    results = tagger.tag_texts(passage for passages in inputs for passage in passages)
    for title, _ in outputs:
        offset = len(title) + 1
        yield next(results) + [
            mention._replace(start=mention.start + offset, end=mention.end + offset)
            for mention in next(results)
        ]
