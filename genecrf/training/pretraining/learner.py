"""One network in pretraining, with its embeddings, loss and optimizers."""

import copy
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from genecrf.scorers.network_constants import BIN_SIZE, COARSE_BIN_SIZE
from genecrf.training.network.architecture import (
    LABEL_COUNT,
    Architecture,
    Block,
    Features,
    Network,
)
from genecrf.training.network.label_loss import compute_label_loss
from genecrf.training.network.muon import Muon
from genecrf.training.pretraining.augmentation import STOP_CODONS
from genecrf.training.pretraining.dense_crf import compute_marginals
from genecrf.training.pretraining.packed_dataset import CLADES, DEVICE
from genecrf.training.pretraining.sampler import BY_CLADE, BY_SPECIES, Batch
from genecrf.training.pretraining.scoring import SITE_COLUMNS, Inputs, assemble_scores

IS_CUDA = DEVICE.type == "cuda"
_SITE_LOSS_WEIGHT, _AUXILIARY_LOSS_WEIGHT = 0.2, 0.1


@dataclass(frozen=True)
class LearnerConfig:
    architecture: Architecture
    learning_rate: float = 0.005
    weight_decay: float = 0.04
    dropout: float = 0.0
    teacher_weight: float = (
        0.0  # the weight of the first learner's marginals in the target, against the labels
    )
    averaging_rate: float = 0.004  # of the moving average of the weights, which is what is saved
    initial_weights: str | None = None


class Targets(NamedTuple):
    marginals: Tensor  # bases × 12, under the label masks
    log_z: Tensor
    margins: Tensor  # bases × 8: by how much each true site must win
    is_labeled: Tensor  # bases × 1
    bin_labels: Tensor  # both strands' label at each bin's center, or -1


class NetworkOutputs(NamedTuple):
    features: Features
    sites: list[Tensor]


class ConditionedNetwork(nn.Module):
    """A network, and the embeddings that sum to its condition vector."""

    def __init__(self, architecture: Architecture, species_count: int) -> None:
        super().__init__()
        size = architecture.condition_size
        self.network = Network(architecture)
        self.clade_embeddings = nn.Parameter(torch.randn(len(CLADES), size) * 0.2)
        self.species_embeddings = nn.Parameter(torch.randn(species_count, size) * 0.1)
        self.code_embeddings = nn.Parameter(torch.randn(len(STOP_CODONS), size) * 0.2)

    def compute_conditions(
        self, clades: Tensor, species: Tensor, levels: Tensor, genetic_codes: Tensor
    ) -> Tensor:
        return (
            self.clade_embeddings.index_select(0, clades) * (levels >= BY_CLADE)[:, None]
            + self.species_embeddings.index_select(0, species) * (levels >= BY_SPECIES)[:, None]
            + self.code_embeddings.index_select(0, genetic_codes) * (genetic_codes > 0)[:, None]
        )

    def forward(self, inputs: Inputs, conditions: Tensor) -> NetworkOutputs:
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=IS_CUDA, cache_enabled=False):
            features = self.network.compute_features(inputs.hexamers, conditions)
            return NetworkOutputs(features, self.network.score_sites(features.bins, *inputs.sites))


class Learner:
    def __init__(self, config: LearnerConfig, species_count: int) -> None:
        self.config = config
        self.model = model = ConditionedNetwork(config.architecture, species_count).to(DEVICE)
        if config.initial_weights:
            model.load_state_dict(torch.load(config.initial_weights)["state"])
        self.average = copy.deepcopy(model).eval()
        for block in model.modules():
            if isinstance(block, Block):
                block.dropout.p = config.dropout
        self.loss = torch.zeros((), device=DEVICE)
        # The rates are tensors, so that a captured CUDA graph follows the schedule.
        self.rates = [torch.zeros((), device=DEVICE) for _ in range(3)]
        matrices = model.network.get_hidden_matrices()
        excluded = set(map(id, [*matrices, model.network.hexamers, model.network.condition]))
        others = [parameter for parameter in model.parameters() if id(parameter) not in excluded]
        groups = [
            {"params": others, "weight_decay": 0.02, "lr": self.rates[1]},
            {"params": [model.network.hexamers], "weight_decay": 0.05, "lr": self.rates[2]},
        ]
        self.optimizers = (
            Muon(matrices, self.rates[0], config.weight_decay, torch.bfloat16 if IS_CUDA else torch.float32),
            torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True, capturable=IS_CUDA),
        )

    def run_forward(self, batch: Batch, inputs: Inputs) -> tuple[NetworkOutputs, Tensor]:
        """Return the network's outputs and the score columns."""
        conditions = self.model.compute_conditions(
            batch.clades, batch.species, batch.levels, batch.genetic_codes
        )
        outputs = self.model(inputs, conditions)
        with torch.no_grad():
            return outputs, assemble_scores(inputs, outputs.features.content, outputs.sites)

    @torch.no_grad()
    def compute_posteriors(self, scores: Tensor, flags: Tensor, targets: Targets) -> Tensor:
        """Return the unconstrained marginals, with the true sites handicapped by their margins."""
        scores[:, 4:] -= targets.margins
        log_z, marginals = compute_marginals(scores, flags)
        self.loss.lerp_(
            (log_z.sum() - targets.log_z.sum() + targets.margins.sum()) * (1000 / len(scores)), 0.01
        )
        return marginals.nan_to_num_()

    def run_backward(
        self,
        inputs: Inputs,
        outputs: NetworkOutputs,
        targets: Targets,
        posteriors: Tensor,
        teacher_posteriors: Tensor,
    ) -> None:
        """Set the gradients of the CRF loss, of each site's logistic loss, and of the auxiliary losses."""
        with torch.no_grad():
            expected = targets.marginals.lerp(teacher_posteriors, self.config.teacher_weight)
            difference = posteriors - expected
            gradients = [difference[:, :4] * inputs.is_known]
            for positions, is_valid, columns, scores in zip(
                inputs.sites[::2], inputs.is_valid, SITE_COLUMNS, outputs.sites, strict=True
            ):
                site_error = (scores.sigmoid() - expected[positions, columns]) * targets.is_labeled[positions]
                gradients.append(
                    (difference[positions, columns] + _SITE_LOSS_WEIGHT * site_error) * is_valid[:, None]
                )
            is_coding = (
                expected.maximum(posteriors)[:, :3].sum(1).view(-1, COARSE_BIN_SIZE).amax(1).clamp(0, 1)
            )

        assert outputs.features.gate_logits is not None
        loss = compute_label_loss(outputs.features.label_logits.reshape(-1, LABEL_COUNT), targets.bin_labels)
        loss += functional.binary_cross_entropy_with_logits(
            outputs.features.gate_logits, is_coding, reduction="sum"
        )
        for site_type, (positions, is_valid, scores) in enumerate(
            zip(inputs.sites[::2], inputs.is_valid, outputs.sites, strict=True)
        ):
            logits = outputs.features.prefilter_logits[:, site_type].gather(0, positions // BIN_SIZE)
            loss += functional.binary_cross_entropy_with_logits(
                logits, scores.detach().amax(1).sigmoid(), is_valid.float(), reduction="sum"
            )
        loss *= _AUXILIARY_LOSS_WEIGHT
        self.model.zero_grad()
        torch.autograd.backward([outputs.features.content, *outputs.sites, loss], [*gradients, None])

    @torch.no_grad()
    def update_weights(self) -> None:
        parameters: list[Tensor] = list(self.model.parameters())
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        for optimizer in self.optimizers:
            optimizer.step()
        torch._foreach_lerp_(list(self.average.parameters()), parameters, self.config.averaging_rate)

    def set_learning_rate(self, factor: float) -> None:
        for rate, multiple in zip(self.rates, (1.0, 0.6, 1.5), strict=True):
            rate.fill_(self.config.learning_rate * multiple * factor)
