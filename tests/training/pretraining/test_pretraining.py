"""Pretraining on a CPU, where the CUDA kernels are compiled as C++."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from models.pack_datasets import pack_split  # noqa: E402

from genecrf.crf.grammar import Grammar  # noqa: E402
from genecrf.crf.windows import Windows  # noqa: E402
from genecrf.scorers.base import compute_scores  # noqa: E402
from genecrf.scorers.network_runtime import build_network_inputs  # noqa: E402
from genecrf.training.data.splits import build_labels  # noqa: E402
from genecrf.training.network.architecture import Architecture  # noqa: E402
from genecrf.training.network.onnx_export import load_network  # noqa: E402
from genecrf.training.network.sampler import WindowSampler  # noqa: E402
from genecrf.training.pretraining import dense_crf, packed_dataset, sampler, scoring, trainer  # noqa: E402
from genecrf.training.pretraining.export import export_checkpoint  # noqa: E402
from genecrf.training.pretraining.learner import LearnerConfig  # noqa: E402


@pytest.fixture(scope="module")
def split(example_dataset):
    return build_labels(example_dataset, Grammar())


@pytest.fixture(scope="module")
def dataset(split, tmp_path_factory):
    path = tmp_path_factory.mktemp("packed") / "arabidopsis.train.npz"
    np.savez(path, clade="plant", **pack_split(split))
    return packed_dataset.load_dataset(path)


def test_packing_preserves_codes_and_label_masks(split, dataset):
    plus, minus = (split.encoded.get_strand("chr1_slice", strand) for strand in "+-")
    unpacked = torch.stack([dataset.codes, dataset.label_masks]).cpu().numpy()
    np.testing.assert_array_equal(unpacked[:, : plus.shape[1]], plus)
    np.testing.assert_array_equal(unpacked[:, -minus.shape[1] :], minus)


def test_inputs_equal_those_of_the_kernels(dataset):
    codes = dataset.codes[: 2 * 2304].view(2, -1)
    inputs = scoring.prepare_inputs(codes, packed_dataset.to_tensor([0, 0]), is_static=False)
    expected = build_network_inputs(Windows.from_rows(codes.cpu().numpy(), Grammar()))
    for actual_array, expected_array in zip([inputs.hexamers, *inputs.sites], expected, strict=True):
        np.testing.assert_array_equal(actual_array.float().cpu().numpy(), expected_array)


def test_marginals_are_the_gradient_of_log_z():
    torch.manual_seed(0)
    scores = 0.3 * torch.randn(2 * dense_crf.CHUNK_LENGTH, 12, device=packed_dataset.DEVICE) - 0.3
    flags = (torch.rand(1, len(scores), device=scores.device) < 0.05).to(torch.uint8) * 64
    direction = 0.01 * torch.randn_like(scores)
    upper, lower = (dense_crf.compute_marginals(scores + sign * direction, flags)[0] for sign in (1, -1))
    marginals = dense_crf.compute_marginals(scores, flags)[1]
    assert float(upper - lower) / 2 == pytest.approx(float((marginals * direction).sum()), abs=1e-3)


def test_augmentation_creates_no_stop_codon_in_an_exon(dataset):
    torch.manual_seed(0)
    window_sampler = sampler.Sampler([dataset], np.ones(1), mutation=1.0)
    window_sampler.mutator.code_quantiles = packed_dataset.to_tensor(np.arange(512) % 3)
    batch = window_sampler.draw_batch(24, 4608)
    is_stop = scoring.prepare_inputs(batch.codes, batch.genetic_codes).flags > 0
    labels = batch.label_masks & (packed_dataset.ALL_LABELS | packed_dataset.TRUE_SITE)
    ends_codon = (labels.roll(2, 1) & 31 == 30) & (labels & 31 == 27)
    ends_codon[:, :2] = False
    is_last = labels & packed_dataset.TRUE_SITE > 0
    assert set(batch.genetic_codes.tolist()) == {0, 1, 2}
    assert torch.equal(is_stop[ends_codon], is_last[ends_codon])


def test_pretrained_network_learns_and_exports_with_its_conditions(dataset, split, tmp_path):
    torch.manual_seed(0)
    architecture = Architecture((16,) * 4, ((1,),) * 7, head_size=16, condition_size=8, has_gate=True)
    learners = {
        "teacher": LearnerConfig(architecture, learning_rate=0.1, averaging_rate=1),
        "student": LearnerConfig(architecture, learning_rate=0.1, averaging_rate=1, teacher_weight=0.5),
    }
    config = trainer.PretrainingConfig(learners, 1, {"plant": 1}, window_count=1, window_length=576 * 16)
    run = trainer.Trainer([dataset], config)

    def measure_losses():
        torch.manual_seed(1)
        for learner in run.learners:
            learner.set_learning_rate(0)
            learner.loss.zero_()
        run.steps[1, True]()
        return np.array([float(learner.loss) for learner in run.learners])

    initial_losses = measure_losses()
    for _ in range(15):
        run.run_step(0)
    assert (measure_losses() < initial_losses).all()

    run.save_weights(tmp_path)
    scorer = export_checkpoint(tmp_path / "student.pt", WindowSampler([split]), "plant").scorers[0]
    codes = dataset.codes[None, :4608].cpu().numpy()
    contents = []
    for grammar in (Grammar(1), Grammar(6)):
        windows = Windows.from_rows(codes, grammar)
        hexamers = torch.from_numpy(build_network_inputs(windows)[0])
        contents.append(compute_scores([scorer], windows)[0, :, :4])
        expected = load_network(scorer, grammar).compute_features(hexamers).content.detach().numpy()
        assert np.abs(contents[-1] - expected).mean() < 0.1 * np.abs(expected).mean()
    assert not np.array_equal(*contents)
