"""The exception for invalid input."""

from collections.abc import Iterable
from itertools import islice


class InputError(Exception):
    """Invalid input. The message is one line that names the location, the invalid value and the remedy."""


def format_name_list(names: Iterable[str], max_count: int = 4) -> str:
    """Join the first `max_count` of `names` for a message, with an ellipsis if there are more."""
    first_names = list(islice(names, max_count + 1))
    return ", ".join(first_names[:max_count]) + (", …" if len(first_names) > max_count else "")
