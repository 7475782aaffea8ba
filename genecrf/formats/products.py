"""Reading tables of product names from other tools."""

import csv
import io
import re

from genecrf.errors import InputError
from genecrf.formats.streams import get_display_name, open_text
from genecrf.util.atomic_files import FilePath

# In order of precedence.
_PRODUCT_HEADERS = (
    "product",
    "product name",
    "protein name",
    "protein names",
    "human-readable-description",
    "description",
)
_MAX_PREAMBLE_ROW_COUNT = 10
_NUMBER = re.compile(r"-?[0-9][0-9.]*(e[-+]?[0-9]+)?")
_MISSING_VALUES = ("", "-", "NA", "N/A", "---NA---")


def read_products(path: FilePath) -> dict[str, str]:
    """Return the product of each ID in the table `path`. The first one for an ID is used.

    The product is in the column whose header names it, or else in column 2. The ID is in the first other column.
    Rows of the form `ID, product, NAME`, as funannotate writes them, are read too.
    """
    source = get_display_name(path)
    with open_text(path, is_strict=True) as stream:
        rows = _split_rows(stream.read())
    id_column, product_column = 0, 1
    if any(row[1:2] == ["product"] for row in rows[1:] or rows if len(row) == 3):  # not just a header
        rows = [row[::2] for row in rows if row[1:2] == ["product"]]
    for index, row in enumerate(rows[:_MAX_PREAMBLE_ROW_COUNT]):
        headers = [field.lower().replace("_", " ") for field in row]
        if name := next((name for name in _PRODUCT_HEADERS if name in headers), None):
            product_column = headers.index(name)
            id_column, rows = int(product_column == 0), rows[index + 1 :]
            break
    products: dict[str, str] = {}
    for row in rows:
        if len(row) <= max(id_column, product_column) or row[0].startswith("#"):
            continue
        if _NUMBER.fullmatch(product := row[product_column]):
            raise InputError(
                f"{source}: column {product_column + 1} of {row[id_column][:40]} is {product[:20]}, not a name. "
                "Give the column of names the header `product`."
            )
        if product not in _MISSING_VALUES:
            products.setdefault(row[id_column], product)
    if not products:
        raise InputError(f"{source} has no products. Give an ID and a name on each line, separated by a tab.")
    return products


def _split_rows(text: str) -> list[list[str]]:
    """The delimiter is a tab if `text` has one, and otherwise the comma or semicolon that follows most IDs."""
    delimiter = "\t" if "\t" in text else max(",;", key=re.findall("(?m)^[^,;\n]*([,;])", text).count)
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, strict=True))
    except csv.Error:  # the quotes are part of the names
        rows = [line.split(delimiter) for line in text.split("\n")]
    return [[" ".join(field.split()) for field in row] for row in rows if any(row)]
