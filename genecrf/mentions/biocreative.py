"""BioCreative II's files: `ID sentence` and `ID|START END|text`.

Unlike elsewhere, offsets skip whitespace and the end offset is inclusive.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from genecrf.errors import InputError, format_name_list
from genecrf.formats.streams import get_display_name, open_text
from genecrf.mentions.values import Document, Example, Mention, Span
from genecrf.util.atomic_files import FilePath

log = logging.getLogger(__name__)

MAX_SENTENCE_LENGTH = 20_000
_SENTENCE = re.compile(r"\s*(\S+)\s?(.*)")
_MENTION = re.compile(r"\s*([^|\s]+)\s*\|\s*(\d{1,9})\s+(\d{1,9})\s*(?:\|(.*)|$)")
_PROSE = re.compile(r"\s*(?:[A-Z][a-z]+,?|A) [a-z]+\b")
# Followed by a tab, or a plain number, or with more digits than a gene symbol has.
_CERTAIN_ID = re.compile(r"\s*+(?:\S++\t|[0-9]++[.:)]?(?!\S)|\S{0,100}?[0-9]{5})")
_GENERIC_ID = re.compile(r"(?:[a-z]|id|doc|pmid|pmc|sent(?:ence)?|line)[-_.:]?[0-9]", re.IGNORECASE)
_LOWER_CASE_WORD = re.compile(r"[a-z]++(?![-\w])")
_CAPITALISED_WORD = re.compile(r"(?:[A-Z][a-z]++|A)(?![-\w])")
_NON_WHITESPACE = re.compile(r"\S")


class Location(NamedTuple):
    """A mention in BioCreative offsets."""

    sentence: str
    first: int
    last: int

    def get_span(self, text: str) -> Span | None:
        """Return the half-open character offsets in `text`, or None if it is too short."""
        offsets = [match.start() for match in _NON_WHITESPACE.finditer(text)]
        return (offsets[self.first], offsets[self.last] + 1) if self.last < len(offsets) else None


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())


def starts_with_id(line: str) -> bool:
    """Return whether the first word of `line` is more likely an ID than a part of the sentence, such as TP53."""
    if _CERTAIN_ID.match(line):
        return True
    first_word, *rest = line.split(None, 1)
    sentence = "".join(rest)
    if not any(map(str.isdigit, first_word)) or _LOWER_CASE_WORD.match(sentence):
        return False
    return bool(_GENERIC_ID.match(first_word) or _CAPITALISED_WORD.match(sentence))


def parse_sentences(lines: Iterable[str], source: str) -> Iterator[Document]:
    """Yield a Document for each `ID sentence` in `lines`. `source` is for messages."""
    has_warned = False
    for line_number, line in enumerate(lines, 1):
        if not (match := _SENTENCE.match(line)):
            continue
        if "|" in match[1] or _PROSE.match(line):
            raise InputError(
                f"{source}, line {line_number}: expected `ID sentence`, "
                f"but {match[1][:30]!r} is not an ID. Other files need --format text or pubtator."
            )
        if len(match[2]) > MAX_SENTENCE_LENGTH:
            raise InputError(
                f"{source}, line {line_number}: the sentence has {len(match[2]):,} characters, "
                f"and the limit is {MAX_SENTENCE_LENGTH:,}. Split it, or use --format text."
            )
        if not (has_warned or starts_with_id(line)):
            has_warned = True
            log.warning(
                "%s, line %d: %r is read as an ID and is not tagged. Lines without IDs need --format text.",
                source,
                line_number,
                match[1][:30],
            )
        yield Document(match[1], match[2])


def read_texts(path: FilePath) -> dict[str, str]:
    """Return the text of each sentence in the file `path`, by ID."""
    source = get_display_name(path)
    texts: dict[str, str] = {}
    with open_text(path, is_strict=True) as lines:
        for sentence in parse_sentences(lines, source):
            if texts.setdefault(sentence.id, sentence.text) != sentence.text:
                raise InputError(f"{source}: two sentences have the ID {sentence.id}. Rename one.")
    return texts


def read_locations(path: FilePath) -> list[Location]:
    """Read the `ID|START END|text` lines of the file `path`."""
    return [location for location, _ in _read_mentions(path)]


def _read_mentions(path: FilePath) -> Iterator[tuple[Location, str]]:
    with open_text(path) as lines:
        for line_number, line in enumerate(lines, 1):
            if (match := _MENTION.match(line)) and int(match[2]) <= int(match[3]):
                yield Location(match[1], int(match[2]), int(match[3])), match[4] or ""
            elif line.strip():
                raise InputError(
                    f"{get_display_name(path)}, line {line_number}: expected `ID|START END|text` with START ≤ END, "
                    f"not {line.strip()[:40]!r}."
                )


def read_examples(sentences: FilePath, gold: FilePath, alternatives: FilePath | None = None) -> list[Example]:
    """Read a training corpus from the paths `sentences`, `gold` and, if given, `alternatives`."""
    texts = read_texts(sentences)
    gold_spans = _read_spans(gold, texts)
    if not gold_spans:
        raise InputError(
            f"{get_display_name(gold)} has no mention in a sentence of {get_display_name(sentences)}."
        )
    alternative_spans = _read_spans(alternatives, texts) if alternatives else {}
    return [
        Example(text, gold_spans.get(name, ()), alternative_spans.get(name, ()))
        for name, text in texts.items()
    ]


def _read_spans(path: FilePath, texts: Mapping[str, str]) -> dict[str, list[Span]]:
    spans, mismatched_ids, unknown_ids = defaultdict(list), [], []
    for location, mention_text in _read_mentions(path):
        if (text := texts.get(location.sentence)) is None:
            unknown_ids.append(location.sentence)
        elif (span := location.get_span(text)) and _remove_whitespace(mention_text) in (
            "",
            _remove_whitespace(text[slice(*span)]),
        ):
            spans[location.sentence].append(span)
        else:
            mismatched_ids.append(location.sentence)
    name = get_display_name(path)
    if 10 * len(mismatched_ids) > sum(map(len, spans.values())):
        raise InputError(
            f"{name}: the offsets of {len(mismatched_ids)} mentions do not match their text "
            f"(in {format_name_list(mismatched_ids)}). Offsets count from 0, skip whitespace and include END."
        )
    if mismatched_ids:
        log.warning(
            "%s: skipped %d mentions whose offsets and text disagree (in %s).",
            name,
            len(mismatched_ids),
            format_name_list(mismatched_ids),
        )
    if unknown_ids and spans:
        log.warning(
            "%s: skipped %d mentions of unknown sentences (%s).",
            name,
            len(unknown_ids),
            format_name_list(unknown_ids),
        )
    return spans


def convert_to_locations(document: Document, mentions: list[Mention]) -> Iterator[Location]:
    """Convert the sorted `mentions` of `document` to BioCreative offsets."""
    first = previous_start = 0
    for start, _, text, _ in mentions:
        first += len(_remove_whitespace(document.text[previous_start:start]))
        previous_start = start
        yield Location(document.id, first, first + len(_remove_whitespace(text)) - 1)


def format_biocreative(document: Document, mentions: list[Mention]) -> str:
    return "".join(
        f"{name}|{first} {last}|{' '.join(mention.text.split())}\n"
        for (name, first, last), mention in zip(
            convert_to_locations(document, mentions), mentions, strict=True
        )
    )
