"""Exon and gene F1 of a network under the dense CRF, for progress reports."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from genecrf.training.pretraining.dense_crf import decode_viterbi
from genecrf.training.pretraining.learner import ConditionedNetwork
from genecrf.training.pretraining.packed_dataset import CLADES, UNKNOWN_BASE, PackedDataset, to_tensor
from genecrf.training.pretraining.sampler import BY_CLADE, BY_SPECIES
from genecrf.training.pretraining.scoring import assemble_scores, prepare_inputs

# Edge indices of dense_crf.cu.
_START, _STOP, _DONORS, _ACCEPTORS = 1, 5, (6, 7, 8), (12, 13, 14)


@torch.no_grad()
def compute_f1_scores(
    model: ConditionedNetwork,
    datasets: Sequence[PackedDataset],
    species_names: Sequence[str],
    max_level: int,
    row_length: int = 576 * 1024,
) -> np.ndarray:
    """Return exon and gene F1 for each dataset, conditioned up to `max_level`. Genes across rows are lost."""
    scores, flags = [], []
    for dataset in datasets:
        is_seen = dataset.species in species_names
        species = species_names.index(dataset.species) if is_seen else 0
        level = min(max_level, BY_SPECIES if is_seen else BY_CLADE)
        labels = to_tensor([[CLADES.index(dataset.clade)], [species], [level], [0]])
        rows = functional.pad(dataset.codes, (0, -len(dataset.codes) % row_length), value=UNKNOWN_BASE)
        inputs = prepare_inputs(rows.view(-1, row_length), labels[3], is_static=False)
        outputs = model(inputs, model.compute_conditions(*labels))
        scores.append(assemble_scores(inputs, outputs.features.content, outputs.sites))
        flags.append(inputs.flags)
    paths = decode_viterbi(torch.cat(scores), torch.cat(flags)).split([*map(len, flags)])
    return np.array(
        [
            _compare_path(path.flatten(), dataset.arrays["reference"])
            for path, dataset in zip(paths, datasets, strict=True)
        ]
    )


def _compare_path(path: Tensor, reference: np.ndarray) -> tuple[float, float]:
    positions = torch.isin(path, to_tensor([_START, _STOP, *_DONORS, *_ACCEPTORS], torch.uint8)).nonzero()[
        :, 0
    ]
    predicted: set[tuple[tuple[int, int], ...]] = set()
    bounds: list[int] = []
    for position, edge in zip(positions.tolist(), path[positions].tolist(), strict=True):
        bounds = [position] if edge == _START else [*bounds, position + (edge not in _DONORS)]
        if edge == _STOP:
            predicted.add(tuple(zip(bounds[::2], bounds[1::2], strict=False)))
            bounds = []
    chains = defaultdict(list)
    for gene, transcript, start, end in reference.tolist():
        chains[gene, transcript].append((start, end))
    gene_by_chain = {tuple(chain): gene for (gene, _), chain in chains.items()}
    reference_exons = {exon for chain in gene_by_chain for exon in chain}
    predicted_exons = {exon for chain in predicted for exon in chain}
    exact_genes = {gene_by_chain[chain] for chain in predicted if chain in gene_by_chain}
    return (
        200 * len(reference_exons & predicted_exons) / (len(reference_exons) + len(predicted_exons)),
        200 * len(exact_genes) / (len({gene for gene, _ in chains}) + len(predicted)),
    )
