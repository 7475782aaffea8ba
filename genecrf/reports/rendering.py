"""Template rendering, with every value escaped, and the colours of both reports."""

from typing import Any

import jinja2

from genecrf import __version__
from genecrf.util.atomic_files import FilePath, open_text_output

# Distinguishable with the common forms of colour blindness.
COLOURS = ("#1f6fb2", "#e08a00", "#009e73", "#b8569a", "#56b4e9", "#7a5c3c")
LOW_PROBABILITY_COLOUR = "#b3d0ea"


def write_page(path: FilePath, template_name: str, **context: Any) -> None:
    """Render the template `template_name` with `context`, and write the page to `path`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("genecrf.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        format_length=_format_length, format_count="{:,.0f}".format, format_decimal="{:.1f}".format
    )
    environment.globals.update(
        version=__version__, colours=COLOURS, low_probability_colour=LOW_PROBABILITY_COLOUR, zip=zip
    )
    page = environment.get_template(template_name).render(context)
    with open_text_output(path) as stream:
        stream.write(page.encode(errors="replace").decode())  # a file name need not be valid UTF-8


def _format_length(base_count: float) -> str:
    for size, unit in ((1e9, "Gb"), (1e6, "Mb"), (1e3, "kb")):
        if base_count >= size:
            return f"{round(base_count / size, 1):g} {unit}"
    return f"{base_count:.0f} bp"
