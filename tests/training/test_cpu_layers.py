import pytest

torch = pytest.importorskip("torch")

from torch.nn import functional  # noqa: E402

from genecrf.training.network import cpu_layers  # noqa: E402


def make_inputs(*shapes):
    torch.manual_seed(0)
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


def assert_same_values_and_gradients(actual, expected, inputs):
    output_gradient = torch.randn_like(expected)
    actual, expected = (
        (output, *torch.autograd.grad(output, inputs, output_gradient)) for output in (actual, expected)
    )
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("input_count", [2, 3], ids=["without bias", "with bias"])
def test_a_linear_layer_equals_that_of_pytorch(input_count):
    inputs = make_inputs((2, 13, 5), (4, 5), (4,))[:input_count]
    actual = cpu_layers.run_linear_on_cpu(*inputs)
    assert_same_values_and_gradients(actual, functional.linear(*inputs), inputs)


@pytest.mark.parametrize("dilation", [1, 2, 3, 16])
@pytest.mark.parametrize("are_matrices_trained", [True, False])
def test_a_block_equals_the_layers_of_pytorch(dilation, are_matrices_trained):
    bins, matrix, bias, *pointwise = inputs = make_inputs((2, 13, 5), (5, 15), (5,), (5, 5), (5,))
    for weights in (matrix, pointwise[0]):
        weights.requires_grad_(are_matrices_trained)
    hidden = functional.conv1d(bins.mT, matrix.view(5, 3, 5).mT, bias, padding=dilation, dilation=dilation)
    expected = bins + functional.linear(hidden.mT.relu(), *pointwise)
    actual = cpu_layers.run_block_on_cpu(*inputs, dilation=dilation)
    assert_same_values_and_gradients(actual, expected, [tensor for tensor in inputs if tensor.requires_grad])


def test_the_gradients_of_a_repeated_row_add_up():
    (table,), indices = make_inputs((6, 3)), torch.tensor([4, 0, 4, 5, 4], dtype=torch.int32)
    assert_same_values_and_gradients(cpu_layers.select_rows_on_cpu(table, indices), table[indices], [table])
