"""PyTorch modules as networks, against the modules themselves."""

import numpy as np
import pytest

import provenn as pn
from provenn import Y

torch = pytest.importorskip("torch", reason="PyTorch is an optional extra, and is not installed")
nn = torch.nn


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


class Recurrent(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer, self.head = layer, nn.Linear(3, 2)

    def forward(self, steps):
        return self.head(self.layer(steps)[0][-1])


class Pair(nn.Module):
    def forward(self, left, right):
        return left - 2 * right


class Branching(nn.Module):
    def forward(self, inputs):
        return inputs if inputs.sum() >= 0 else -inputs


def convolutional():
    layers = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    module = nn.Sequential(*layers, nn.Dropout(), nn.Linear(8, 3))
    module(torch.randn(9, 1, 6, 6))  # This moves the running statistics.
    return module


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2)), (4,)),
        (lambda: nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2)).double(), (1, 4)),
        (convolutional, (1, 1, 6, 6)),
        (lambda: Recurrent(nn.RNN(2, 3, nonlinearity="relu")), (4, 1, 2)),
        (lambda: Recurrent(nn.LSTM(2, 3)), (4, 1, 2)),
    ],
)
def test_the_network_is_the_module_in_evaluation_mode(make, shape):
    module = make()
    point = torch.randn(shape, dtype=next(module.parameters()).dtype, requires_grad=True)
    ranges = pn.output_range(module, pn.Specification(point, point), quiet=True).ranges
    assert all(part.training for part in module.modules())
    expected = module.eval()(point).detach().numpy().ravel()
    assert np.allclose(np.array(ranges).T, expected, atol=1e-5)


def test_a_counterexample_fools_the_module():
    module = convolutional().eval()
    image = torch.rand(1, 1, 6, 6)
    network, label = pn.Network(module, image), module(image).argmax()
    assert pn.verify(network, pn.keeps_class(image, 1e-4, label)).verdict == "holds"
    found = pn.verify(network, pn.keeps_class(image, 20, label)).counterexample
    assert module(torch.from_numpy(found.inputs).float()).argmax() != label


def test_one_example_for_two_inputs_leaves_them_two():
    example = torch.zeros(1)
    box = pn.Specification(0, 1)
    (bounds,) = pn.output_range(Pair(), box, example_input=(example, example)).ranges
    assert bounds == pytest.approx((-2, -2, 1, 1), abs=1e-4)


def test_a_branch_on_a_value_is_refused_and_not_traced():
    with pytest.raises(pn.InputError, match="PyTorch cannot export Branching"):
        pn.verify(Branching(), pn.Specification([-1], [1], Y[0] >= 0))


def test_a_missing_or_wrong_example_is_named():
    with pytest.raises(pn.InputError, match="needs an example input"):
        pn.verify(nn.Linear(2, 1), pn.Specification(0, 1, Y[0] > 0))
    with pytest.raises(pn.InputError, match=r"on an input of shape \(3,\)"):
        pn.Network(nn.Linear(2, 1), np.zeros(3))


def test_flushing_subnormal_numbers_changes_no_verdict():
    module = nn.Linear(1, 1, bias=False).double()
    nn.init.constant_(module.weight, 1e-160)
    network = pn.Network(module, [0.0])
    specification = pn.Specification([0], [1e-160], Y[0] <= 0)
    assert torch.set_flush_denormal(True)
    try:
        assert pn.verify(network, specification, quiet=True, timeout=20).verdict == "violated"
    finally:
        torch.set_flush_denormal(False)


def test_a_module_may_take_tokens_and_give_a_label():
    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.head = nn.Embedding(5, 3), nn.Linear(3, 4)

        def forward(self, tokens):
            return self.head(self.table(tokens).sum(0)).argmax()

    module = Tagger()
    labels = [int(module(pair)) for pair in torch.cartesian_prod(*[torch.arange(5)] * 2)]
    network = pn.Network(module, torch.tensor([1, 4]))
    beyond = pn.Specification([0, 0], [4, 4], Y[0] <= max(labels))
    assert pn.verify(network, beyond, quiet=True).verdict == "holds"
    reached = pn.Specification([0, 0], [4, 4], Y[0] < max(labels))
    found = pn.verify(network, reached, quiet=True).counterexample.inputs
    assert module(torch.tensor(found).long()) == max(labels)
