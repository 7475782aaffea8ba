import logging
from dataclasses import replace

import pytest

from genecrf import InputError, Model, evaluate, load_model, predict, train
from genecrf.crf.constants import INTERGENIC, INTRON

pytest.importorskip("torch")

import torch

from genecrf.training.network import trainer
from genecrf.training.network.checkpoint import Checkpoint
from genecrf.training.network.label_loss import compute_label_loss
from genecrf.training.network.optimizer import NetworkOptimizer


def test_an_interrupted_run_resumes_to_the_same_model(example_dataset, tmp_path, monkeypatch, caplog):
    checkpoint, output = tmp_path / "checkpoint", tmp_path / "species.model"
    options = {"steps": 6, "views": 1, "checkpoint": checkpoint, "output": output}
    train([example_dataset], threads=1, **options)
    expected = output.read_bytes()
    run_step = NetworkOptimizer.run_step

    def run_step_until_interrupted(self, *arguments):
        if self.step_count == 4:
            raise KeyboardInterrupt
        return run_step(self, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "CHECKPOINT_INTERVAL_SECONDS", 0)
        patch.setattr(NetworkOptimizer, "run_step", run_step_until_interrupted)
        train([example_dataset], threads=2, **options)
    for dataset, seed in (
        (example_dataset, 1),
        (replace(example_dataset, unknown={"chr1_slice": [(0, 9000)]}), 0),
        (replace(example_dataset, held_out=example_dataset), 0),
    ):
        with pytest.raises(InputError, match="other data or options"):
            train([dataset], seed=seed, **options)

    save = Model.save

    def save_with_checkpoint_check(self, path):
        assert checkpoint.exists()
        save(self, path)

    monkeypatch.setattr(Model, "save", save_with_checkpoint_check)
    output.unlink()
    with caplog.at_level(logging.INFO, "genecrf"):
        train([example_dataset], threads=2, **options)
    assert "Resuming after step 4" in caplog.text
    assert output.read_bytes() == expected
    assert not checkpoint.exists()

    model = load_model(output)
    assert {scorer.name for scorer in model.scorers} >= {scorer.name for scorer in load_model().scorers}
    assert model.card["hyperparameters"]["loss"]["site_margin"] > 0
    assert evaluate(example_dataset.genes, list(predict(example_dataset.genome, model))).gene.f1 > 60


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: content[: len(content) // 2],
        lambda content: b"",
        lambda content: content[:500] + bytes([content[500] ^ 1]) + content[501:],
    ],
    ids=["truncated", "empty", "flipped bit"],
)
def test_a_corrupt_checkpoint_is_named_in_the_error(tmp_path, corrupt):
    checkpoint = Checkpoint(tmp_path / "run.checkpoint", "fingerprint")
    checkpoint.save({"values": list(range(1000))})
    assert checkpoint.load()["values"][-1] == 999
    checkpoint.path.write_bytes(corrupt(checkpoint.path.read_bytes()))
    with pytest.raises(InputError, match=r"run\.checkpoint is damaged or is not a checkpoint"):
        checkpoint.load()


def test_a_random_network_learns(example_dataset):
    model = train([example_dataset], start=None, steps=100, views=1)
    assert evaluate(example_dataset.genes, list(predict(example_dataset.genome, model))).base.f1 > 65


def test_label_loss_weighs_a_wrong_frame_far_more_than_a_wrong_noncoding_label():
    def compute_loss(predicted, expected):
        return float(compute_label_loss(20 * torch.eye(5)[[predicted]], torch.tensor([expected])))

    assert compute_loss(0, 1) > 20 * compute_loss(INTRON, INTERGENIC) > 1
    assert compute_loss(INTRON, 1) == pytest.approx(compute_loss(0, INTERGENIC), rel=0.05)
    assert compute_loss(1, 1) < 1e-6
    assert compute_loss(1, -1) == 0
