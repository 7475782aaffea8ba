"""Formats a model card as text."""

from genecrf.models.model import Model

_NON_HYPERPARAMETER_KEYS = (
    "name",
    "intended species",
    "data",
    "training species",
    "calibration F1",
    "unseen F1",
    "mean exon posterior",
    "expected coding fraction",
)


def format_model_card(title: str, model: Model) -> str:
    """Return the card of `model` as indented rows below `title`."""
    card = model.card
    hyperparameters = (
        f"{key} {value}"
        for key, value in card.items()
        if key not in _NON_HYPERPARAMETER_KEYS and value is not None
    )
    rows = [
        ("intended species", card.get("intended species")),
        ("scorers", ", ".join(scorer.name for scorer in model.scorers)),
        ("genetic code", model.genetic_code),
        ("hyperparameters", "; ".join(hyperparameters)),
        ("training species", ", ".join(card.get("training species", ()))),
        ("calibrated on", _format_f1_scores(card.get("calibration F1"))),
        ("unseen species", _format_f1_scores(card.get("unseen F1"))),
        *(("trained on", _format_dataset(dataset)) for dataset in card.get("data", ())),
    ]
    return "\n".join([title, *(f"  {label + ':':18}{value}" for label, value in rows if value)])


def _format_f1_scores(f1_scores: dict[str, float] | None) -> str:
    if f1_scores is None:
        return ""
    return "; ".join(f"{name}, gene F1 {f1:.1f}" for name, f1 in f1_scores.items()) or "not measured"


def _format_dataset(dataset: dict) -> str:
    text = f"{dataset['genome']}, {dataset['bases'] / 1e6:.1f} Mb, {dataset['genes']:,} genes"
    # The held-out genes also select weights and thresholds, so this is not a test score.
    if scores := dataset.get("held-out F1"):
        text += "; validation F1: " + ", ".join(f"{level} {f1:.1f}" for level, f1 in scores.items())
    return text
