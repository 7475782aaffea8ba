"""One pass of self-training at prediction time, on a sample of the genome."""

from dataclasses import replace

from genecrf.crf.grammar import Grammar
from genecrf.genome import Genome
from genecrf.models.model import Model
from genecrf.prediction.decoder import Decoder
from genecrf.prediction.gene_builder import GeneBuilder
from genecrf.prediction.genome_sampling import sample_regions
from genecrf.prediction.markov_estimation import MarkovConfig, add_markov_models, is_countable

_MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE, _SAMPLE_FRACTION = 1_000_000, 1_500_000, 0.4
_MIN_GENE_COUNT = 50
_MIN_GENOME_SIZE = 300_000  # a smaller genome is not predicted twice


def add_genome_statistics(model: Model, genome: Genome, grammar: Grammar, threads: int) -> Model:
    """Return `model` with Markov models of the genes that it predicts, under `grammar`, in a sample of `genome`.

    `model` is returned unchanged if the sample has too few high-confidence genes.
    """
    genome_size, config = sum(genome.lengths.values()), MarkovConfig()
    if genome_size < _MIN_GENOME_SIZE:
        return model
    regions = sample_regions(
        genome.regions, min(max(_SAMPLE_FRACTION * genome_size, _MIN_SAMPLE_SIZE), _MAX_SAMPLE_SIZE)
    )
    dna_model = replace(model.bind_evidence(None), min_confidence=0.0)
    groups = Decoder(dna_model, genome, grammar, threads=threads).decode(regions)
    genes = GeneBuilder(dna_model, genome).build_genes(groups, grammar.code.table)
    transcripts = [gene.transcripts[0] for gene in genes]
    if sum(is_countable(transcript, config) for transcript in transcripts) < _MIN_GENE_COUNT:
        return model
    return add_markov_models(model, genome, regions, transcripts, config)
