"""An auxiliary loss on each bin's label, which gives a gradient even where the CRF is already correct."""

import torch
from torch import Tensor
from torch.nn import functional

from genecrf.crf.constants import INTRON

# An error between intron and intergenic extends over hundreds of bins. At the weight of the other auxiliary
# losses, its gradient is 20 times that of the CRF loss, and the network learns the sites slowly.
_LABEL_WEIGHT, _FRAME_WEIGHT = 0.01, 0.3


def compute_label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """`logits` has the labels along dimension 1, and `labels` is -1 where a bin has none."""
    log_probabilities = logits.log_softmax(1)
    frames, intron, intergenic = log_probabilities.split([INTRON, 1, 1], 1)
    frames_or_noncoding = torch.cat([frames, intron.logaddexp(intergenic)], 1)
    label_loss = functional.nll_loss(log_probabilities, labels, ignore_index=-1, reduction="sum")
    frame_loss = functional.nll_loss(
        frames_or_noncoding, labels.clamp_max(INTRON), ignore_index=-1, reduction="sum"
    )
    return _LABEL_WEIGHT * label_loss + _FRAME_WEIGHT * frame_loss
