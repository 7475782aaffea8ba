"""The reports' charts, as SVG data URLs. Legends are in the HTML, so no user-supplied text is drawn."""

import base64
import io
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import cycle
from typing import Concatenate

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from genecrf.evaluation.calibration import Calibration
from genecrf.evaluation.stratification import Stratum
from genecrf.reports.rendering import COLOURS, LOW_PROBABILITY_COLOUR

_TEXT_COLOUR, _GRID_COLOUR = "#55606e", "#dfe4ea"
_STYLE: dict = {
    "svg.fonttype": "none",
    "svg.hashsalt": "genecrf",  # makes the output deterministic
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": _TEXT_COLOUR,
    "axes.labelcolor": _TEXT_COLOUR,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": _GRID_COLOUR,
    "xtick.color": _TEXT_COLOUR,
    "ytick.color": _TEXT_COLOUR,
    "ytick.left": False,
}


def _render_as_data_url[**P](draw: Callable[Concatenate[Axes, P], None]) -> Callable[P, str]:
    @wraps(draw)
    def render_chart(*args: P.args, **kwargs: P.kwargs) -> str:
        with matplotlib.rc_context(_STYLE):
            figure = Figure(figsize=(3.6, 2.4))
            draw(figure.add_axes((0.15, 0.19, 0.81, 0.77)), *args, **kwargs)
            figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"

    return render_chart


@_render_as_data_url
def plot_f1_by_stratum(axes: Axes, strata: Sequence[Stratum]) -> None:
    """Plot each prediction's F1 and its confidence interval in each of `strata`."""
    intervals = np.array([stratum.f1 for stratum in strata])  # by stratum, prediction and (value, low, high)
    offsets = np.linspace(-0.4, 0.4, intervals.shape[1] + 2)[1:-1]
    for (value, low, high), offset, colour in zip(intervals.transpose(1, 2, 0), offsets, cycle(COLOURS)):
        positions = np.arange(len(strata)) + offset
        axes.vlines(positions, low, high, colour, linewidth=1.5)
        axes.plot(positions, value, "o", color=colour, markersize=4.5, clip_on=False)
    axes.set_xticks(
        range(len(strata)), [f"{stratum.label}\n{stratum.reference_count:,}" for stratum in strata]
    )
    axes.set(xlim=(-0.5, len(strata) - 0.5), ylim=(0, 100), ylabel="F1 (%)")


@_render_as_data_url
def plot_reliability(axes: Axes, calibrations: Sequence[Calibration]) -> None:
    """Plot the fraction of exact transcripts against their mean probability, for each of `calibrations`."""
    axes.plot((0, 1), (0, 1), color=_TEXT_COLOUR, linewidth=0.8, linestyle=":")
    for bins, colour in zip(calibrations, cycle(COLOURS)):
        is_used = bins.transcript_counts > 0
        counts = bins.transcript_counts[is_used]
        points = bins.probability_sums[is_used] / counts, bins.exact_counts[is_used] / counts
        axes.plot(*points, color=colour, linewidth=1)
        axes.scatter(*points, 8 + 160 * counts / counts.sum(), colour, clip_on=False, zorder=3)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="predicted probability", ylabel="fraction exact")


@_render_as_data_url
def plot_histogram(
    axes: Axes,
    values: np.ndarray,
    is_low_probability: np.ndarray,
    edges: np.ndarray,
    *,
    x_label: str,
    y_label: str,
    log_scale: bool,
) -> None:
    """Plot `values`, clipped to `edges`, with those flagged in `is_low_probability` stacked on top."""
    values = np.clip(values, edges[0], edges[-1])
    for subset, colour in ((values, LOW_PROBABILITY_COLOUR), (values[~is_low_probability], COLOURS[0])):
        axes.stairs(np.histogram(subset, edges)[0], edges, fill=True, color=colour)
    axes.vlines(edges, 0, np.r_[np.histogram(values, edges)[0], 0], "white", linewidth=0.6)
    if log_scale:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if edges[-1] < 3000 * edges[0] else (1,)))
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
    axes.yaxis.set(
        major_locator=MaxNLocator(5, steps=(1, 2, 5), integer=True), major_formatter=EngFormatter(sep="")
    )
    axes.set(xlim=(edges[0], edges[-1]), xlabel=x_label, ylabel=y_label)
