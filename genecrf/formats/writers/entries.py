"""Puts genes and other features in output order, with their final IDs."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import attrgetter

from genecrf.errors import InputError
from genecrf.formats.writers.context import Context, Entry, get_item_span
from genecrf.formats.writers.identifiers import IdAllocator, LocusTagAllocator
from genecrf.genes import Feature, Gene

Item = Gene | Feature

# These formats cannot escape a name. A leading # starts a comment.
_INVALID_NAME_PATTERNS = {"gtf": r"^#|[\x00-\x1f]", "bed": r"^#|[\x00-\x1f]", "tbl": r"\s"}


def generate_entries(items: Iterable[Item], kept_items: Sequence[Item], context: Context) -> Iterator[Entry]:
    """Yield an entry for each of `items` and `kept_items`, sorted by sequence and start. See `write_genes`."""
    destination = context.destination
    ids = IdAllocator()
    kept_entries = [Entry(ids.assign_ids(item, ""), get_item_span(item), "", None) for item in kept_items]
    known_items = chain(kept_items, items if isinstance(items, Sequence) else ())
    locus_tags = LocusTagAllocator(destination, known_items) if destination.locus_tag else None
    prefix, source = destination.id_prefix, destination.source
    for sequence, new_items, entries in _group_by_sequence(items, kept_entries, context):
        check_sequence_names([sequence], destination.output_format)
        new_entries = (
            Entry(ids.assign_ids(item, prefix), get_item_span(item), prefix, source) for item in new_items
        )
        is_streamed = context.is_sorted and not entries
        for entry in new_entries if is_streamed else sorted([*entries, *new_entries], key=_get_sort_key):
            yield (
                entry._replace(item=locus_tags.add_submission_attributes(entry.item)) if locus_tags else entry
            )


def check_sequence_names(names: Iterable[str], output_format: str) -> None:
    """Raise InputError if `output_format` cannot represent one of the sequence `names`."""
    pattern = _INVALID_NAME_PATTERNS.get(output_format)
    if pattern and (name := next(filter(re.compile(pattern).search, names), None)):
        raise InputError(
            f"The {output_format} format cannot hold the sequence name {name!r}. Rename it, or write GFF3."
        )


def _get_sort_key(entry: Entry) -> tuple[int, int]:
    """At one position, a feature that can contain genes precedes them, and one that refers to them follows."""
    if isinstance(entry.item, Gene):
        return entry.span[0], 1
    return entry.span[0], 2 * ("Parent" in entry.item.attributes or "Derives_from" in entry.item.attributes)


def _group_by_sequence(
    items: Iterable[Item], kept_entries: Iterable[Entry], context: Context
) -> Iterator[tuple[str, Iterable[Item], list[Entry]]]:
    """Yield each sequence with its items and its kept entries. An iterator is consumed one sequence at a time."""
    ranks = {name: rank for rank, name in enumerate(context.lengths)}

    def get_rank(sequence: str) -> int:
        return ranks.setdefault(sequence, len(ranks))

    if isinstance(items, Sequence):
        items = sorted(items, key=lambda item: get_rank(item.sequence))
    kept_by_sequence: dict[str, list[Entry]] = {}
    for entry in kept_entries:
        kept_by_sequence.setdefault(entry.item.sequence, []).append(entry)
    pending = deque(sorted(kept_by_sequence, key=get_rank))
    for sequence, group in groupby(items, attrgetter("sequence")):
        while pending and get_rank(pending[0]) <= get_rank(sequence):
            if (name := pending.popleft()) != sequence:
                yield name, (), kept_by_sequence.pop(name)
        yield sequence, group, kept_by_sequence.pop(sequence, [])
    for name in pending:
        yield name, (), kept_by_sequence.pop(name)
