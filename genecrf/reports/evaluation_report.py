"""The page that `eval --report` writes."""

import numpy as np

from genecrf.evaluation import stratification
from genecrf.evaluation.comparison import Comparison
from genecrf.evaluation.error_analysis import OUTCOMES, classify_genes
from genecrf.evaluation.metrics import LEVELS
from genecrf.reports import charts
from genecrf.reports.locus_diagrams import sample_error_diagrams
from genecrf.reports.rendering import write_page
from genecrf.util.atomic_files import FilePath


def write_evaluation_report(path: FilePath, comparison: Comparison, reference_name: str) -> None:
    """Write the report on `comparison` to `path`, with `reference_name` in its subtitle."""
    outcome_codes = [
        classify_genes(comparison.reference, prediction.arrays, prediction.errors)
        for prediction in comparison.predictions
    ]
    strata_by_title = {
        "Exons by type": stratification.stratify_by_exon_type(comparison),
        "Genes by CDS length": stratification.stratify_by_cds_length(comparison),
        "Genes by longest intron": stratification.stratify_by_intron_length(comparison),
    }
    calibrations = [prediction.calibration for prediction in comparison.predictions]
    has_probabilities = any(calibration.error is not None for calibration in calibrations)
    write_page(
        path,
        "evaluation.html",
        reference_name=reference_name,
        comparison=comparison,
        levels=LEVELS,
        outcomes=OUTCOMES,
        outcome_counts=[np.bincount(codes, minlength=len(OUTCOMES)).tolist() for codes in outcome_codes],
        stratifications=[
            (title, strata, charts.plot_f1_by_stratum(strata))
            for title, strata in strata_by_title.items()
            if strata
        ],
        reliability_chart=charts.plot_reliability(calibrations) if has_probabilities else None,
        diagrams_by_outcome=sample_error_diagrams(comparison, outcome_codes),
    )
