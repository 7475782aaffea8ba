"""Conversion between per-base score columns and the table of sites that the lattice reads."""

import numpy as np

from genecrf.crf.windows import Windows
from genecrf.kernels import site_scan


def scan_sites(
    windows: Windows,
    scores: np.ndarray,
    thresholds: np.ndarray,
    label_mask: np.ndarray | None = None,
    *,
    apply_labels: bool = True,
    find_gaps: bool = False,
    gap_intron_score: float = 0.0,
) -> np.ndarray:
    """Return the SITE table of `windows`: the sites whose `scores` reach `thresholds` or that `label_mask` keeps.

    Without `apply_labels`, the mask keeps sites but forbids no label. With `find_gaps`, both ends of each run of
    unknown bases are sites, at which genes may be partial. `gap_intron_score` is the intron score of an N.
    """
    return site_scan.scan_sites(
        windows.bases,
        np.ascontiguousarray(windows.codes),
        windows.location_table,
        scores,
        thresholds,
        label_mask,
        signals=windows.grammar.signals,
        completes_stop=windows.grammar.completes_stop,
        apply_labels=apply_labels,
        find_gaps=find_gaps,
        gap_intron_score=gap_intron_score,
    )


def expand_to_columns(
    windows: Windows, sites: np.ndarray, occupancy: np.ndarray, marginals: np.ndarray
) -> np.ndarray:
    """Map the `occupancy` and `marginals` of `sites` to the score columns of `windows`: the adjoint of scan_sites."""
    return site_scan.expand_to_columns(windows.bases, windows.location_table, sites, occupancy, marginals)
