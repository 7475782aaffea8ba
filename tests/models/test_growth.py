from dataclasses import replace

import pytest

torch = pytest.importorskip("torch")

from models.growth import grow_network  # noqa: E402

from genecrf.training.network.architecture import Architecture, Network  # noqa: E402


def compute_scores(network):
    torch.manual_seed(0)
    features = network.compute_features(torch.randint(4096, (2, 1152)))
    return [
        features.content,
        *network.score_sites(features.bins, *[torch.arange(50), torch.rand(50, 256)] * 4),
    ]


@pytest.mark.parametrize(
    "sizes",
    [
        {"widths": (12, 24), "head_size": 12},
        {"dilations": ((1, 2), (1, 4), (3, 1))},
        {"widths": (8, 16, 8), "dilations": ((1,), (1,), (1,), (2,), (3,))},
    ],
)
def test_a_grown_network_has_more_weights_and_the_same_scores(sizes):
    network = Network(Architecture(widths=(8, 16), dilations=((1,), (1,), (3,)), head_size=8))
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    grown = grow_network(network, replace(network.architecture, **sizes))
    counts = [sum(parameter.numel() for parameter in each.parameters()) for each in (network, grown)]
    assert counts[0] < counts[1]
    torch.testing.assert_close(compute_scores(grown), compute_scores(network), atol=1e-4, rtol=1e-4)
