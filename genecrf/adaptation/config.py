"""Hyperparameters of `adapt`, which writes them into the model card."""

from dataclasses import dataclass

from genecrf.prediction.markov_estimation import MarkovConfig
from genecrf.training.config import AugmentationConfig, LossConfig, OptimizerConfig

_MARKOV = MarkovConfig(calibration_offset=0.0)  # adapt fits the calibration
_AUGMENTATION = AugmentationConfig(max_mutation_rate=0.15, max_divergence=0.7)
_LOSS = LossConfig()
_OPTIMIZER = OptimizerConfig(trained_level_count=2, warmup_step_count=8, length_learning_rate=0.03)


@dataclass(frozen=True)
class PseudoLabelConfig:
    """The conversion of predictions to labels."""

    min_exon_posterior: float = 0.6  # of an exon that becomes a label
    max_masked_fraction: float = 0.3  # of a gene that becomes a label
    min_repeat_masked_fraction: float = 0.7  # of a predicted gene that is labelled intergenic
    flank_length: int = 400  # without labels, beyond a terminal exon that is not a label
    # The bias of a second prediction, whose additional genes are not labelled intergenic.
    exon_bonus: float = 1.5
    coding_bonus: float = 0.02  # per base
    threshold_reduction: float = 1.0


@dataclass(frozen=True)
class ConsensusConfig:
    """The weights of two models' probabilities in the probability that a transcript is exact."""

    adapted_weight: float = 0.45
    base_weight: float = 0.55
    base_exponent: float = (
        3.0  # a transcript that adaptation replaces is rarely exact, unless it was nearly certain
    )


@dataclass(frozen=True)
class AdaptationConfig:
    """All hyperparameters of `adapt`."""

    labels: PseudoLabelConfig = PseudoLabelConfig()
    markov: MarkovConfig = _MARKOV
    consensus: ConsensusConfig = ConsensusConfig()
    augmentation: AugmentationConfig = _AUGMENTATION
    loss: LossConfig = _LOSS
    optimizer: OptimizerConfig = _OPTIMIZER
    rate_factor: float = 0.25
    steps_per_minute: int = 80  # so that the result does not depend on the clock
    round_count: int = 4  # of fine-tuning, at most
    recoded_round_count: int = 12  # if the starting model must first learn the reassigned stop codons
    min_round_steps: int = 60  # a small budget gives fewer rounds, not shorter ones
    max_round_steps_per_megabase: int = 45  # a little over one pass through the sample
    sample_base_count: int = 8_000_000
    min_label_count: int = 200  # genes; a model learns the errors of a smaller set
    chunk_size: int = 400_000
    min_confidence: float = 0.55  # the filter of an adapted model, whose exon posteriors are inflated
    # In gene F1. Self-training inflates the estimate, and below this a round is as likely to harm as to help.
    min_estimated_gain: float = 1.0
    min_estimated_gain_per_intron: float = 0.6  # of fine-tuning, which inflates the posterior of every exon
    later_gain_factor: float = 0.25  # on both, once fine-tuning has been accepted
    # In other genomes, the labels split many genes at long introns, and the network learns to split more.
    requires_compact_genome: bool = True


DEFAULT_CONFIG = AdaptationConfig()
