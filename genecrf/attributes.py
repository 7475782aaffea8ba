"""Free-form attributes of genes, transcripts and other features."""

import re
from collections.abc import ItemsView, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

AttributeValue = str | Iterable[str]

_RESERVED = re.compile(r'[%;=&,"\x00-\x1f\x7f]')
# A comma before a space is punctuation that the producer did not escape.
_VALUE_SEPARATOR = re.compile(",(?! )")


class Attributes(Mapping[str, str]):
    """An immutable mapping, stored as the escaped `text` of GFF3's column 9 and parsed on access.

    A key can have several values. Indexing joins them with commas, and `get_values` lists them.
    """

    __slots__ = ("text",)

    def __init__(self, text: str = "") -> None:
        self.text = text

    def get(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key in self else default  # the inherited method raises and catches a KeyError

    def get_values(self, key: str) -> list[str]:
        """Return the values of `key`, or an empty list."""
        if key not in self:
            return []
        return [unquote(value) for value in _VALUE_SEPARATOR.split(self._parse_pairs()[key])]

    def with_values(self, values: Mapping[str, AttributeValue]) -> Attributes:
        """Return a copy with each key of `values` set to a string or a list of them. An empty one removes it."""
        pairs = self._parse_pairs()
        for key, value in values.items():
            pairs[key] = ",".join(
                map(escape_value, filter(None, [value] if isinstance(value, str) else value))
            )
        return Attributes(";".join([f"{key}={value}" for key, value in pairs.items() if value]))

    def without_keys(self, keys: Iterable[str]) -> Attributes:
        """Return a copy without `keys`."""
        return self.with_values(dict.fromkeys(keys, "")) if self.text else self

    def items(self) -> ItemsView[str, str]:
        return {key: unquote(value) for key, value in self._parse_pairs().items()}.items()

    def _parse_pairs(self) -> dict[str, str]:
        return dict(pair.partition("=")[::2] for pair in self.text.split(";") if pair)

    def __contains__(self, key: object) -> bool:
        return f";{key}=" in f";{self.text}"

    def __getitem__(self, key: str) -> str:
        if key not in self:
            raise KeyError(key)
        return unquote(self._parse_pairs()[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._parse_pairs())

    def __len__(self) -> int:
        return self.text.count(";") + 1 if self.text else 0

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def __repr__(self) -> str:
        return f"Attributes({self.text!r})"


NO_ATTRIBUTES = Attributes()


def escape_value(value: str) -> str:
    """Percent-encode the characters of `value` that GFF3 reserves in column 9."""
    return _RESERVED.sub(lambda match: quote(match[0]), value)
