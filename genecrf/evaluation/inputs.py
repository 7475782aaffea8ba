"""The `eval` command: annotation files in, a comparison out."""

import logging
from collections.abc import Sequence

from genecrf.evaluation.comparison import Comparison
from genecrf.evaluation.input_checks import load_annotations
from genecrf.formats.annotations import disable_gc
from genecrf.formats.genomes import GenomeLike
from genecrf.formats.streams import get_display_name
from genecrf.util.atomic_files import FilePath

log = logging.getLogger(__name__)


@disable_gc()
def compare_files(
    reference: FilePath, predictions: Sequence[FilePath], genome: GenomeLike | None = None
) -> Comparison:
    """Evaluate the files `predictions` against the file `reference`, after checking each against `genome`."""
    reference_genes, *predicted_genes = load_annotations(reference, predictions, genome)
    names = map(get_display_name, predictions)
    comparison = Comparison(reference_genes, list(zip(names, predicted_genes, strict=True)))
    for prediction in comparison.predictions:
        base_f1, gene_f1 = prediction.accuracy.base.f1, prediction.accuracy.gene.f1
        if genome is None and base_f1 > 90 and gene_f1 < 1:
            log.warning(
                "%s has base F1 %.1f but gene F1 %.1f. One file may exclude stop codons from the CDS, "
                "or have shifted coordinates: pass --genome to check.",
                *(prediction.name, base_f1, gene_f1),
            )
    return comparison
