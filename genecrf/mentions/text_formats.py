"""Plain text, PubTator and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator

from genecrf.errors import InputError
from genecrf.mentions.values import Document, Mention

_MIN_WRAPPED_LINE_LENGTH = 50  # a shorter line is a heading, a list item or the end of a paragraph
_MAX_PASSAGE_LENGTH = 100_000
PUBTATOR_TEXT = re.compile(r"([^|\s]+)\|([ta])\|(.*)")
_ONE_LINE = str.maketrans("\t\r\n", "   ")
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def parse_text(lines: Iterable[str], source: str) -> Iterator[Document]:
    """Yield each of `lines`, or each run of wrapped lines, with its first line number as its ID."""
    passage, first_line, offset = "", 1, 0
    for line_number, line in enumerate(lines, 1):
        passage += line
        content = line.rstrip()
        is_wrapped = len(content) >= _MIN_WRAPPED_LINE_LENGTH and content[-1] not in "!?."
        if not is_wrapped or len(passage) > _MAX_PASSAGE_LENGTH:
            if not passage.isspace():
                yield Document(str(first_line), passage.rstrip(), offset)
            passage, first_line, offset = "", line_number + 1, offset + len(passage)
    if passage:
        yield Document(str(first_line), passage.rstrip(), offset)


def parse_pubtator(lines: Iterable[str], source: str) -> Iterator[Document]:
    """Yield each title in `lines` with its abstract, skipping annotations. `source` is for messages."""
    pending_title = None
    title_id = None
    for line_number, line in enumerate(lines, 1):
        match = PUBTATOR_TEXT.match(line)
        if match and match[2] == "t":
            if pending_title:
                yield pending_title
            title_id, pending_title = match[1], Document(match[1], match[3])
        elif match and pending_title and match[1] == title_id:
            yield Document(match[1], f"{pending_title.text} {match[3]}", title_end=len(pending_title.text))
            pending_title = None
        elif line.strip() and line.partition("\t")[0] != title_id:
            raise InputError(
                f"{source}, line {line_number}: {line.strip()[:40]!r} has no title line. "
                "Expected `ID|t|title`, followed by that ID's `ID|a|abstract` and annotations."
            )
    if pending_title:
        yield pending_title


def format_jsonl(document: Document, mentions: list[Mention]) -> str:
    name, offset = document.id, document.offset
    return "".join(
        _encode_json(
            {
                "id": name,
                "start": offset + start,
                "end": offset + end,
                "text": text,
                "probability": probability,
            }
        )
        + "\n"
        for start, end, text, probability in mentions
    )


def format_pubtator(document: Document, mentions: list[Mention]) -> str:
    name, text = document.id, document.text.translate(_ONE_LINE)
    title, abstract = split_title(document._replace(text=text))
    lines = [
        f"{name}\t{start}\t{end}\t{text[start:end]}\tGene\t{probability}\n"
        for start, end, _, probability in mentions
    ]
    return f"{name}|t|{title}\n{name}|a|{abstract}\n{''.join(lines)}\n"


def split_title(document: Document) -> tuple[str, str]:
    """Return the title and the abstract of `document`."""
    end = len(document.text) if document.title_end is None else document.title_end
    return document.text[:end], document.text[end + 1 :]
