"""Whole PyTorch modules, against themselves."""

import os
import pickle
import random

import numpy as np
import pytest

import provenn as pn
from provenn import Y, cluster

torch = pytest.importorskip("torch", reason="PyTorch is an optional extra, and is not installed")
nn, functional = torch.nn, torch.nn.functional

SEED, ROUNDS = int(os.getenv("PROVENN_SEED", "0")), int(os.getenv("PROVENN_ROUNDS", "12"))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


class Step(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Last(nn.Module):
    def __init__(self, layer, width):
        super().__init__()
        self.layer, self.head = layer, nn.Linear(width, 2)

    def forward(self, x):
        return self.head(self.layer(x)[0][:, -1])


def random_module(seed):
    """For an input of shape (1, 2, 4, 4). It also says whether the exporter may change it."""
    draw = random.Random(seed)
    torch.manual_seed(seed)
    divisor, is_wide = draw.choice([None, None, 3]), draw.random() < 0.25
    on_images = [
        nn.Conv2d(2, 2, 3, padding=1, padding_mode=draw.choice(["zeros", "reflect", "replicate"])),
        nn.AvgPool2d(3, 1, 1, count_include_pad=draw.random() < 0.5, divisor_override=divisor),
        nn.MaxPool2d(3, 1, 1),
        nn.BatchNorm2d(2),
        Step(lambda x: x.transpose(2, 3) - 0.3 * x),
    ]
    bidirectional = draw.random() < 0.5
    kind = draw.choice([nn.RNN, nn.RNN, nn.GRU, nn.LSTM])
    layer = kind(
        8,
        3,
        draw.randint(1, 2),
        bias=draw.random() < 0.7,
        batch_first=True,
        bidirectional=bidirectional,
    )
    heads = [
        [nn.Flatten(), nn.Linear(32, 2)],
        [Step(lambda x: x.reshape(1, 4, 8)), Last(layer, 6 if bidirectional else 3)],
    ]
    on_vectors = [nn.ReLU(), nn.LeakyReLU(0.25), nn.Tanh(), nn.Hardtanh(), nn.SiLU(), nn.Softmax(1)]
    first = draw.sample(on_images, 2)
    module = nn.Sequential(*first, *draw.choice(heads), draw.choice(on_vectors), nn.Linear(2, 2))
    module(torch.randn(1, 2, 4, 4))  # This moves the running statistics.
    may_change = is_wide or (divisor is not None and on_images[1] in first)
    return (module.double() if is_wide else module).eval(), may_change


def test_a_module_is_refused_or_is_what_is_verified():
    read = 0
    for seed in range(SEED, SEED + ROUNDS):
        module, may_change = random_module(seed)
        kind = next(module.parameters()).dtype
        point = 3 * torch.randn(1, 2, 4, 4, dtype=kind)
        try:
            ranges = pn.output_range(module, pn.Specification(point, point), quiet=True).ranges
        except pn.InputError as error:
            assert may_change and "is not the module" in str(error), f"seed {seed}: {error}"
            continue
        expected = module(point).detach().numpy().ravel()
        tolerance = 1e-5 if kind == torch.float32 else 1e-10
        assert [each.upper for each in ranges] == pytest.approx(expected, abs=tolerance), seed
        read += 1
    assert read > ROUNDS / 2


def test_an_export_that_is_not_the_module_is_refused():
    ones = torch.ones(1, 1, 2, 2)
    with pytest.raises(pn.InputError, match="is not the module"):
        pn.verify(nn.AvgPool2d(2, divisor_override=1), pn.Specification(0 * ones, ones, Y[0] <= 1))
    one = torch.ones(1, 1, dtype=torch.float64)
    above = pn.Specification(one, 2 * one, Y[0] > 0.100000001)
    with pytest.raises(pn.InputError, match="is not the module"):
        pn.verify(Step(lambda x: 0.1 * x), above, example_input=one)


def test_a_large_output_hides_no_mismatch_in_a_small_one():
    def both(x):
        pooled = functional.avg_pool2d(x, 2, divisor_override=1).flatten(1)
        return torch.cat([torch.sigmoid(pooled), pooled + 1e9], 1)

    with pytest.raises(pn.InputError, match="output 0 is"):
        pn.Network(Step(both), torch.zeros(1, 1, 2, 2))


def test_the_comparison_is_made_in_the_region():
    pool = nn.AvgPool2d(2, divisor_override=1)
    network = pn.Network(
        nn.Sequential(Step(lambda x: functional.relu(x - 5000)), pool), torch.ones(1, 1, 2, 2)
    )
    assert pn.verify(network, pn.Specification(0, 1, Y[0] <= 1))
    far = pn.Specification(5000, 5001, Y[0] <= 1)
    for specification in far, far.to_vnnlib(network):
        for verify in pn.verify, cluster.verify:
            with pytest.raises(pn.InputError, match="is not the module"):
                verify(network, specification)


def changed_where(gate, recurrent=False):
    """A network of one input whose export is the module only where `gate` is 0."""
    pool = nn.AvgPool2d(2, divisor_override=1)
    head = Step(lambda x: pool(gate(x).view(1, 1, 1, 1).expand(1, 1, 2, 2)).flatten())
    if not recurrent:
        return pn.Network(head, torch.zeros(1))
    copying = nn.RNN(1, 1, nonlinearity="relu", bias=False, batch_first=True)
    nn.init.ones_(copying.weight_ih_l0)
    nn.init.zeros_(copying.weight_hh_l0)
    last = Step(lambda outputs: outputs[0][:, -1])
    return pn.Network(nn.Sequential(copying, last, head), torch.zeros(1, 3, 1))


@pytest.mark.parametrize("recurrent", [False, True])
def test_the_comparison_is_made_where_a_system_goes(tmp_path, recurrent):
    system = tmp_path / "climb.system"
    system.write_text(
        'network agent = "agent.onnx"\nstate height in 0 .. 1\nlet y = agent(height)[0]\n'
        "next height = height + 10\nproperty early: always[0 .. 400] y <= 2\n"
        "property late: always[0 .. 501] y <= 2\n"
    )
    agent = changed_where(lambda x: functional.hardtanh(x - 5000, 0, 1), recurrent)
    assert pn.verify_system(system, "early", network={"agent": agent})
    with pytest.raises(pn.InputError, match="is not the module"):
        pn.verify_system(system, "late", network={"agent": agent})
    stopped = pn.verify_system(system, "late", network={"agent": agent}, timeout=0)
    assert (stopped.verdict, stopped.property, stopped.trace) == ("timed-out", "late", None)


def expect_refusal(tmp_path, agent, lines):
    system = tmp_path / "loop.system"
    system.write_text("\n".join(['network agent = "agent.onnx"', *lines.split("; "), ""]))
    with pytest.raises(pn.InputError, match="is not the module"):
        pn.verify_system(system, network={"agent": agent})


def test_the_comparison_reaches_what_random_runs_seldom_do(tmp_path):
    agent = changed_where(lambda x: functional.hardtanh(x - 5000, 0, 1))
    low = "let y = agent(x)[0]; property low: always[0 .. 3] y <= 2"
    for lines in (
        f"choose x in 6000 .. 7000; choose z in 0 .. 2000; assume x + z == 7321.5; {low}",
        f"state x in 6000 .. 7000; start 3 * x == 19000; next x = x; {low}",
        f"state x in 0 .. 1; next x = x + 1; {low.replace('3]', '6000]')}",
    ):
        expect_refusal(tmp_path, agent, lines)


def test_the_comparison_knows_a_sequence_whose_time_is_last(tmp_path):
    first = nn.RNN(2, 1, nonlinearity="relu", bias=False, batch_first=True)
    first.weight_ih_l0.data = torch.tensor([[1.0, 0.0]])
    nn.init.zeros_(first.weight_hh_l0)
    module = nn.Sequential(
        Step(lambda x: x.transpose(1, 2)),
        first,
        Step(lambda y: functional.hardtanh(y[0][:, -1] - 5000, 0, 1).view(1, 1, 1, 1)),
        Step(lambda y: functional.avg_pool2d(y.expand(1, 1, 2, 2), 2, divisor_override=1)),
    )
    lines = "choose x in 6000 .. 7000; let y = agent(x, 0)[0]; property low: always[0 .. 3] y <= 2"
    expect_refusal(tmp_path, pn.Network(module, torch.zeros(1, 2, 4)), lines)


def test_the_comparison_is_made_on_a_failing_run(tmp_path):
    agent = changed_where(lambda x: functional.relu(0.125 - (x - 7000).abs()))
    for lines in (
        "choose x in 0 .. 10000; let y = agent(x)[0]; property flat: always[0 .. 1] y <= 0.05",
        "choose x in 0 .. 10000; property flat: always[0 .. 1] agent(x)[0] <= 0.05",
    ):
        expect_refusal(tmp_path, agent, lines)


@pytest.fixture
def summing(tmp_path):
    """An agent that sums its inputs, and a system that claims that the sum stays small."""
    agent = Last(nn.RNN(1, 1, nonlinearity="relu", batch_first=True), 1).eval()
    for name, weights in agent.named_parameters():
        nn.init.constant_(weights, float("weight" in name))
    system = tmp_path / "sum.system"
    system.write_text(
        'network agent = "agent.onnx"\nchoose x in 0 .. 1\nlet y = agent(x)[0]\n'
        "property small: always y <= 2\n"
    )
    return agent, system


@pytest.mark.parametrize("steps", [1, 3])
def test_an_rnn_keeps_its_memory(summing, steps):
    agent, system = summing
    network = pn.Network(agent, torch.zeros(1, steps, 1))
    result = pn.verify_system(system, network={"agent": network})
    assert (result.verdict, result.remembers) == ("violated", {"agent": True})
    assert agent(torch.tensor([[[float(step["x"])] for step in result.trace]]))[0, 0] > 2


@pytest.fixture
def stepping(tmp_path):
    system = tmp_path / "steps.system"
    system.write_text('network agent = "agent.onnx"\nchoose x in -1 .. 1\nlet y = agent(x)\n')
    return system


def around_gru(before, after):
    layer = nn.GRU(1, 7, batch_first=True)
    return nn.Sequential(Step(before), layer, Step(lambda outputs: after(outputs[0]))).eval()


@pytest.mark.parametrize(
    ("shape", "before", "after"),
    [
        ((1, 1, 1), lambda x: x - x[:, :1], lambda y: y[:, -1]),
        ((1, 1, 1), lambda x: x + torch.arange(3.0).view(3, 1)[: x.shape[1]], lambda y: y),
        ((1, 1, 1), lambda x: x, lambda y: y.flatten(1)[:, :7]),
        ((2, 3, 1), lambda x: x, lambda y: y[:, -1] / y.shape[1]),
    ],
)
def test_a_system_refuses_a_use_of_time_that_the_export_hides(stepping, shape, before, after):
    network = pn.Network(around_gru(before, after), torch.zeros(shape))
    for agent in network, pickle.loads(pickle.dumps(network)):
        with pytest.raises(pn.InputError, match="is not the whole module"):
            pn.simulate(stepping, network={"agent": agent})


@pytest.mark.parametrize(
    ("shape", "after"),
    [
        ((1, 1, 1), torch.squeeze),
        ((1, 1, 1), torch.flatten),
        ((2, 3, 1), torch.tanh),
        ((3, 1), lambda y: y[-1]),
        ((1, 3, 1), lambda y: y.flatten(1)[:, -7:]),
    ],
)
def test_a_system_steps_a_module_as_it_runs_on_the_sequence(stepping, shape, after):
    module = around_gru(lambda x: x, after)
    network = pn.Network(module, torch.zeros(shape))
    (run,) = pn.simulate(stepping, network={"agent": network}, steps=8).runs
    sequence = torch.tensor([float(step["x"]) for step in run]).view(*[1] * (len(shape) - 2), 9, 1)
    assert run[-1]["y"] == pytest.approx(module(sequence).flatten()[-7:].tolist(), abs=1e-5)


def test_a_failed_export_names_its_cause():
    with pytest.raises(pn.InputError, match="rrelu"):
        pn.Network(nn.RReLU(), torch.zeros(2))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [nn.RNN, type("Subclass", (nn.RNN,), {})])
def test_a_file_that_has_lost_its_memory_is_refused(summing, kind):
    agent, system = Last(kind(1, 1, batch_first=True), 1).eval(), summing[1]
    torch.onnx.export(agent, (torch.zeros(1, 1, 1),), system.with_name("agent.onnx"), verbose=False)
    with pytest.raises(pn.InputError, match="lost its memory"):
        pn.verify_system(system)


@pytest.mark.parametrize("flat", [False, True])
def test_a_batch_is_not_one_point(flat):
    module = nn.Sequential(nn.Linear(2, 2), *[nn.Flatten(0)] * flat)
    batch = np.array([[5, 0], [0, 1], [0.5, 0.5]])
    network = pn.Network(module, batch)
    with pytest.raises(pn.InputError, match="batch of 3"):
        pn.verify(network, pn.keeps_class(batch, 0.1, 0))
    with pytest.raises(pn.InputError, match="batch of 3"):
        pn.radius(network, batch, at=0.1)
