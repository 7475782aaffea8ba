"""Hyperparameters of training. `train` and `adapt` write the values that they used into the model card."""

from dataclasses import dataclass

DEFAULT_MINUTES = 10.0
DEFAULT_VIEWS = 2
MIN_GENE_COUNT = 10


@dataclass(frozen=True)
class SplitConfig:
    """The division of a dataset into training and validation regions."""

    segment_length: int = 100_000
    min_segment_length: int = 5000
    min_segment_count: int = 30  # segments of a small genome shrink to give about this many
    validation_fraction: float = 0.1
    max_validation_gene_count: int = 400
    max_validation_base_count: int = 10_000_000


@dataclass(frozen=True)
class PartialAnnotationConfig:
    """The detection of genes that an annotation omits, from the predictions of the starting model."""

    sample_gene_count: int = 500  # annotated genes in the sample that estimates the missing fraction
    max_sample_base_count: int = 8_000_000
    min_exon_posterior: float = 0.9  # of the exons that the estimate counts
    max_missing_fraction: float = 0.1  # of an annotation that is treated as complete
    min_gene_posterior: float = 0.1  # from which an unannotated locus gets no labels
    max_base_count: int = 60_000_000  # of a partially annotated split, all of which must be predicted


@dataclass(frozen=True)
class AugmentationConfig:
    """The sampling and random modification of training windows."""

    exon_window_fraction: float = 0.6  # windows that contain an exon; the others are uniform
    pruned_window_fraction: float = 0.0  # of those, the ones whose long noncoding runs are shortened
    short_window_fraction: float = 0.03  # windows that are truncated, like contigs of a draft assembly
    short_window_lengths: tuple[int, int] = (200, 2000)
    max_mutation_rate: float = 0.12
    max_divergence: float = 0.0  # the fraction of codons that drift towards another species' GC content
    unmasked_fraction: float = 0.35
    synthetic_mask_fraction: float = 0.25
    hard_mask_fraction: float = 0.08
    max_recoding_rate: float = 0.3


@dataclass(frozen=True)
class LossConfig:
    """The terms of the network's loss."""

    site_margin: float = 1.5  # in nats, by which a true site must outscore its alternatives
    site_loss_weight: float = 0.2  # of each site's logistic loss, which makes score thresholds effective
    auxiliary_loss_weight: float = 0.1
    top_site_fraction: float = (
        0.06  # the sites with the highest prefilter scores, which always enter the lattice
    )
    min_site_sampling_rate: float = 0.04  # of the other sites
    max_site_fraction: float = 0.3  # lowers all rates while the prefilter of a new network is uninformative


@dataclass(frozen=True)
class OptimizerConfig:
    """The batch shape, and the peak learning rate and weight decay of each parameter group."""

    shard_count: int = 2  # parts of a batch that can run in parallel, with no effect on the result
    shard_base_count: int = 27_648  # of one or more windows
    trained_level_count: int | None = None  # the U-Net's matrices at coarser levels are frozen
    matrix_learning_rate: float = 6e-3
    matrix_weight_decay: float = 0.03
    hexamer_learning_rate: float = 1.5e-2
    hexamer_weight_decay: float = 0.05
    vector_learning_rate: float = 5e-3
    vector_weight_decay: float = 0.01
    length_learning_rate: float = 5e-3
    warmup_step_count: int = 40
    decay_fraction: float = 0.75  # the learning rate falls linearly to 0 over this last part of a run
    unpruned_fraction: float = 0.15  # this last part has no pruned windows, which overstate the exon density


@dataclass(frozen=True)
class RefitConfig:
    """The parameters that are fitted on validation regions, with the network frozen."""

    max_base_count: int = 15_000_000
    step_count: int = 14
    max_site_error: float = 0.96  # a locus with a larger error in a site's posterior is not fitted
    dropped_posterior_fraction: float = 2e-3  # of each site type, allowed below its threshold
    # Viterbi decoding misses an exon whose posterior is divided among several boundaries.
    exon_bonuses: tuple[float, ...] = (0.0, 0.5, 1.0)
    min_gene_count: int = 100  # with fewer validation genes, a model keeps its confidence threshold


@dataclass(frozen=True)
class TrainingConfig:
    """All hyperparameters of `train`."""

    split: SplitConfig = SplitConfig()
    partial_annotation: PartialAnnotationConfig = PartialAnnotationConfig()
    augmentation: AugmentationConfig = AugmentationConfig()
    loss: LossConfig = LossConfig()
    optimizer: OptimizerConfig = OptimizerConfig()
    refit: RefitConfig = RefitConfig()
    fine_tuned_level_count: int | None = 2
    fine_tuning_rate_factor: float = 0.4
    full_rate_gene_count: int = 2000  # with fewer genes, the factor falls with the square root of their count
    validation_points: tuple[float, ...] = (0.5, 0.8, 1.0)  # fractions of the budget
    validation_tolerance: float = 0.7  # the F1 by which earlier weights must exceed later ones to be kept


DEFAULT_CONFIG = TrainingConfig()
