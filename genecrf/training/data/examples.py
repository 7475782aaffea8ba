"""Complete regions of a dataset split, as windows with label masks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genecrf.crf.batching import StrandRegion, flag_hinted_sites, group_regions, list_strand_regions
from genecrf.crf.windows import WindowLocation, Windows, round_up_to_grid
from genecrf.genes import get_strands
from genecrf.models.model import Model
from genecrf.scorers.base import collect_intron_hints, compute_scores
from genecrf.training.data.encoded_genome import pad_window
from genecrf.training.data.splits import DatasetSplit
from genecrf.training.likelihood import SiteTables, clear_edge_labels, scan_site_tables


class Example(NamedTuple):
    """One window for each strand of a group of regions."""

    model: Model  # bound to the evidence of the example's genome
    strand_regions: list[StrandRegion]
    windows: Windows
    label_mask: np.ndarray

    def scan_sites(self) -> SiteTables:
        """Return the sites that pass the model's thresholds or are labelled."""
        scores = compute_scores(self.model.scorers, self.windows)
        return scan_site_tables(self.windows, scores, self.model.thresholds, self.label_mask)


def generate_examples(split: DatasetSplit, model: Model) -> Iterator[Example]:
    """Yield the regions of `split` as examples for `model`. Short regions share an example."""
    model = model.bind_evidence(split.evidence)
    for group in group_regions(sorted(split.regions, key=lambda region: region.length)):
        strand_regions = list_strand_regions(group, get_strands(split.strand), split.genome)
        width = round_up_to_grid(max(region.length for region in group))
        rows, locations = [], []
        for index, region in enumerate(strand_regions):
            length = region.end - region.start
            strand_rows = split.encoded.get_strand(region.name, region.strand)
            rows.append(pad_window(strand_rows[:, region.start : region.end], width))
            clear_edge_labels(rows[-1][1, :length])
            location = WindowLocation(
                sequence_index=index,
                origin=region.start,
                start=0,
                end=length,
                is_sequence_start=True,
                is_sequence_end=True,
                name=region.name,
                strand=region.strand,
            )
            locations.append(location)
        codes, label_mask = np.stack(rows, axis=1)
        windows = Windows(codes, locations, split.grammar)
        intron_hints = collect_intron_hints(model.scorers, strand_regions)
        yield Example(model, strand_regions, windows, flag_hinted_sites(label_mask, windows, intron_hints))
