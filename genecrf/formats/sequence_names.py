"""Matching the sequence names of two files."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from genecrf.errors import InputError, format_name_list

log = logging.getLogger(__name__)

_VERSION_SUFFIX = re.compile(r"\.[0-9]+$")


def resolve_names(
    names: Collection[str], known_names: Collection[str], source: str, known_source: str
) -> dict[str, str]:
    """Map `names` to `known_names` as `match_names` does, and warn about those that change.

    `source` and `known_source` are the files that the names come from, for messages.
    Raises InputError if `names` is not empty and none of them matches.
    """
    matches = match_names(names, known_names)
    if names and not matches:
        raise InputError(
            f"{source} names sequences {format_name_list(names)}, but {known_source} "
            f"has {format_name_list(known_names)}. "
            "Rename one side so that they match."
        )
    if renamed := [f"{name} as {match}" for name, match in matches.items() if name != match]:
        log.warning("%s: to match %s, took %s.", source, known_source, format_name_list(renamed))
    return matches


def match_names(names: Iterable[str], known_names: Collection[str]) -> dict[str, str]:
    """Map `names` to the one of `known_names` that differs only by `chr`, case, `db|` or version.

    A name with no match, or an ambiguous one, is omitted.
    """
    names = list(names)
    matches = {name: name for name in names if name in known_names}
    if len(matches) == len(names):
        return matches
    candidates = _group_by_stem(name for name in known_names if name not in matches)
    for stem, group in _group_by_stem([name for name in names if name not in matches]).items():
        if len(group) == len(candidates[stem]) == 1:
            name, known_name = _normalize_name(group[0]), _normalize_name(candidates[stem][0])
            if name == known_name or stem in (name, known_name):  # two versions are two sequences
                matches[group[0]] = candidates[stem][0]
    return matches


def _group_by_stem(names: Iterable[str]) -> defaultdict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[_VERSION_SUFFIX.sub("", _normalize_name(name))].append(name)
    return groups


def _normalize_name(name: str) -> str:
    return name.rstrip("|").rpartition("|")[2].lower().removeprefix("chr")
