"""The loss, log Z(unconstrained) − log Z(constrained by the labels), and its gradient."""

from typing import NamedTuple

import numpy as np

from genecrf.crf.constants import KEEP_SITE, NO_INTRON_HINTS
from genecrf.crf.grammar import Grammar
from genecrf.crf.lattice import Solution, solve_lattice
from genecrf.crf.sites import expand_to_columns, scan_sites
from genecrf.crf.windows import Windows

_EDGE_LENGTH = 6
_MAX_GENIC_POSTERIOR, _MAX_LABELLED_GENIC_POSTERIOR = 0.05, 1e-9
_ONLY_INTERGENIC = (0, 0, 0, 0, -1)  # maximum run lengths by state, where -1 is no limit


class SiteTables(NamedTuple):
    """Two tables of the same sites. Only the second is restricted to the paths that the labels allow."""

    unconstrained: np.ndarray
    constrained: np.ndarray


class SiteGradient(NamedTuple):
    loss: float
    occupancy: np.ndarray
    marginals: np.ndarray
    lengths: np.ndarray
    hints: np.ndarray


class ColumnGradient(NamedTuple):
    loss: float
    columns: np.ndarray
    lengths: np.ndarray
    hints: np.ndarray


def clear_edge_labels(label_mask: np.ndarray) -> None:
    """Allow any label at the ends of `label_mask`, where a splice site or a codon may be truncated."""
    label_mask[:_EDGE_LENGTH] &= KEEP_SITE
    label_mask[-_EDGE_LENGTH:] &= KEEP_SITE


def scan_site_tables(
    windows: Windows, scores: np.ndarray, thresholds: np.ndarray, label_mask: np.ndarray
) -> SiteTables:
    """Return the sites of `windows` whose `scores` reach `thresholds`, without and with `label_mask`."""
    return SiteTables(
        unconstrained=scan_sites(windows, scores, thresholds, label_mask, apply_labels=False),
        constrained=scan_sites(windows, scores, thresholds, label_mask),
    )


def subtract_solutions(unconstrained: Solution, constrained: Solution) -> SiteGradient:
    """Return the loss and its gradient: the expectations of `unconstrained` minus those of `constrained`."""
    if np.isinf(constrained.log_z).any():
        raise ValueError(f"the label mask of sequence {np.isinf(constrained.log_z).argmax()} allows no path")
    return SiteGradient(
        loss=float(np.sum(unconstrained.log_z - constrained.log_z)),
        occupancy=unconstrained.occupancy - constrained.occupancy,
        marginals=unconstrained.marginals - constrained.marginals,
        lengths=unconstrained.length_counts - constrained.length_counts,
        hints=unconstrained.hint_marginals - constrained.hint_marginals,
    )


def find_locus_starts(unconstrained: Solution, constrained: Solution) -> np.ndarray:
    """Return the first site of each locus. A locus ends where both solutions are intergenic."""
    is_start = unconstrained.occupancy.sum(axis=1) < _MAX_GENIC_POSTERIOR
    is_start &= constrained.occupancy.sum(axis=1) < _MAX_LABELLED_GENIC_POSTERIOR
    is_start[0] = True
    return np.flatnonzero(is_start)


def drop_outlier_loci(
    tables: SiteTables, grammar: Grammar, length_weights: np.ndarray, max_site_error: float
) -> SiteTables:
    """Return `tables` with no gene allowed in a locus where a site's posterior is wrong by over `max_site_error`.

    One missed or misannotated gene can cost hundreds of nats, and a few would determine a maximum-likelihood fit.
    """
    unconstrained, constrained = (solve_lattice(sites, grammar, length_weights) for sites in tables)
    starts = find_locus_starts(unconstrained, constrained)
    errors = np.maximum.reduceat(np.abs(unconstrained.marginals - constrained.marginals).sum(axis=1), starts)
    is_outlier = np.repeat(errors > max_site_error, np.diff(starts, append=len(tables.constrained)))
    inliers = SiteTables(*(sites.copy() for sites in tables))
    for sites in inliers:
        sites["max_run_length"][is_outlier] = _ONLY_INTERGENIC
    return inliers


def compute_site_gradient(
    tables: SiteTables,
    grammar: Grammar,
    length_weights: np.ndarray,
    intron_hints: np.ndarray = NO_INTRON_HINTS,
) -> SiteGradient:
    """Return the loss of `tables` under `grammar`, `length_weights` and `intron_hints`, with its gradient."""
    return subtract_solutions(
        solve_lattice(tables.unconstrained, grammar, length_weights, intron_hints),
        solve_lattice(tables.constrained, grammar, length_weights, intron_hints),
    )


def compute_column_gradient(
    windows: Windows,
    scores: np.ndarray,
    label_mask: np.ndarray,
    thresholds: np.ndarray,
    length_weights: np.ndarray,
    intron_hints: np.ndarray = NO_INTRON_HINTS,
) -> ColumnGradient:
    """Return the loss of `windows` under `label_mask`, with its gradient in the shape of `scores`."""
    tables = scan_site_tables(windows, scores, thresholds, label_mask)
    gradient = compute_site_gradient(tables, windows.grammar, length_weights, intron_hints)
    columns = expand_to_columns(windows, tables.unconstrained, gradient.occupancy, gradient.marginals)
    return ColumnGradient(gradient.loss, columns, gradient.lengths, gradient.hints)
