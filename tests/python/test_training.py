"""`provenn.training`, against runs of PyTorch's own modules."""

import pytest

torch = pytest.importorskip("torch", reason="PyTorch is an optional extra, and is not installed")
from provenn import training  # noqa: E402

nn = torch.nn


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def relu_rnn(inputs=2, neurons=5, **settings):
    return nn.RNN(inputs, neurons, nonlinearity="relu", dtype=torch.float64, **settings)


def box(*shape, radius=0.3):
    centre = torch.randn(*shape, dtype=torch.float64)
    return centre - radius, centre + radius


@pytest.mark.parametrize("generators", [0, 3, 64])
@pytest.mark.parametrize("settings", [{}, {"num_layers": 3}, {"bias": False}])
def test_bounds_contain_every_run(settings, generators):
    rnn = relu_rnn(**settings)
    lower, upper = box(12, 4, 2)
    initial = torch.rand(rnn.num_layers, 4, 5, dtype=torch.float64)
    bounds = training.bounds_through_time(rnn, lower, upper, initial, generators)
    assert bounds.lower.shape == (4, 12, rnn.num_layers, 5)
    for _ in range(30):
        state = initial
        for step, inputs in enumerate(torch.where(torch.rand(lower.shape) < 0.5, lower, upper)):
            state = rnn(inputs[None], state)[1]
            assert (state.transpose(0, 1) >= bounds.lower[:, step].relu() - 1e-12).all()
            assert (state.transpose(0, 1) <= bounds.upper[:, step].relu() + 1e-12).all()


def test_bounds_stay_tight_where_intervals_diverge():
    cell = nn.RNNCell(1, 2, nonlinearity="relu")
    with torch.no_grad():
        cell.weight_hh.copy_(torch.tensor([[0.6, -0.6], [0.6, 0.6]]))
        cell.weight_ih.fill_(0.1)
        cell.bias_ih.copy_(torch.tensor([10.0, -2.0]))
        cell.bias_hh.zero_()
    ones = torch.ones(100, 1)
    bounds = training.bounds_through_time(cell, -ones, ones, torch.tensor([10.0, 10.0]))
    assert (bounds.upper - bounds.lower).max() < 2
    assert not training.unstable(bounds).any()
    assert training.stability_loss(bounds) == 0


def test_every_layout_gives_the_same_bounds():
    rnn, batch_first = relu_rnn(), relu_rnn(batch_first=True)
    batch_first.load_state_dict(rnn.state_dict())
    lower, upper = box(6, 3, 2)
    expected = training.bounds_through_time(rnn, lower, upper).upper
    swapped = training.bounds_through_time(
        batch_first, lower.transpose(0, 1), upper.transpose(0, 1)
    )
    torch.testing.assert_close(swapped.upper, expected)
    alone = training.bounds_through_time(rnn, lower[:, 1], upper[:, 1])
    torch.testing.assert_close(alone.upper[0], expected[1])


def test_diverging_bounds_are_infinite_and_leave_gradients_finite():
    rnn = nn.RNN(1, 3, nonlinearity="relu")
    with torch.no_grad():
        rnn.weight_hh_l0.fill_(5)
    bounds = training.bounds_through_time(rnn, -9 * torch.ones(80, 1), 9 * torch.ones(80, 1))
    assert bounds.upper[0, -1].isinf().all()
    assert not training.never_firing(bounds).any()
    (training.stability_loss(bounds) + training.activity_loss(bounds)).backward()
    assert all(weights.grad.isfinite().all() for weights in rnn.parameters())


@pytest.mark.parametrize(
    ("loss", "count"),
    [
        (training.stability_loss, lambda bounds: training.unstable(bounds).sum()),
        (training.activity_loss, lambda bounds: (~training.never_firing(bounds)).sum()),
    ],
)
def test_each_loss_lowers_its_count(loss, count):
    rnn = relu_rnn(neurons=8)
    lower, upper = box(8, 2)
    before = count(training.bounds_through_time(rnn, lower, upper))
    optimiser = torch.optim.Adam(rnn.parameters(), 0.03)
    for _ in range(40):
        optimiser.zero_grad()
        loss(training.bounds_through_time(rnn, lower, upper)).backward()
        optimiser.step()
    assert count(training.bounds_through_time(rnn, lower, upper)) < before / 3


def test_shrinking_keeps_the_outputs():
    rnn, head = relu_rnn(num_layers=2, batch_first=True), nn.Linear(5, 3, dtype=torch.float64)
    with torch.no_grad():
        rnn.bias_ih_l0.copy_(torch.tensor([1, -50, 1, -50, -50]))
        rnn.bias_ih_l1.copy_(torch.tensor([-50, 2, 2, -50, 2]))
    lower, upper = box(4, 9, 2)
    silent = training.never_firing(training.bounds_through_time(rnn, lower, upper))
    assert silent.nonzero().tolist() == [[0, 1], [0, 3], [0, 4], [1, 0], [1, 3]]
    small, small_head = training.shrink(rnn, head, silent)
    assert (small.hidden_size, rnn.hidden_size) == (3, 5)
    torch.testing.assert_close(small_head(small(upper)[0]), head(rnn(upper)[0]))


def test_a_cell_shrinks_to_a_cell():
    cell, head = nn.RNNCell(2, 3, bias=False, nonlinearity="relu"), nn.Linear(3, 1, bias=False)
    small, _ = training.shrink(cell, head, torch.tensor([False, True, False]))
    inputs = torch.randn(7, 2)
    torch.testing.assert_close(small(inputs), cell(inputs)[:, [0, 2]])


def test_sparsity_concerns_weights_and_not_biases():
    layer = nn.Linear(2, 2)
    with torch.no_grad():
        layer.weight.copy_(torch.tensor([[0.25, -2], [-0.125, 1]]))
        layer.bias.fill_(0.1)
    assert training.l1_loss(layer) == 3.375
    assert training.sparsify(layer, 0.5) == 0.5
    assert layer.weight.tolist() == [[0, -2], [0, 1]]
    assert layer.bias.all()


@pytest.mark.parametrize(
    ("rnn", "lower", "message"),
    [
        (nn.GRU(2, 3), torch.zeros(4, 2), "got a GRU"),
        (nn.RNN(2, 3), torch.zeros(4, 2), "has 'tanh'"),
        (relu_rnn(bidirectional=True), torch.zeros(4, 2), "bidirectional"),
        (relu_rnn(inputs=3), torch.zeros(4, 2), "has 3 inputs"),
        (relu_rnn(), torch.zeros(5, 2), "one shape"),
        (relu_rnn(), 2 * torch.ones(4, 2), "must not exceed"),
    ],
)
def test_misuse_names_its_cause(rnn, lower, message):
    with pytest.raises((TypeError, ValueError), match=message):
        training.bounds_through_time(rnn, lower, torch.ones(4, 2))
