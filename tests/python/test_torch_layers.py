"""Every layer of `torch.nn`, under both of PyTorch's exporters, against itself."""

import inspect
import io
import warnings

import numpy as np
import pytest

import provenn as pn

torch = pytest.importorskip("torch", reason="PyTorch is an optional extra, and is not installed")
nn, functional = torch.nn, torch.nn.functional

# A layer's arguments are made from these inputs. `line`, `image` and `volume` have two channels.
SHAPES = {
    "rows": (3, 4),
    "other": (3, 4),
    "line": (1, 2, 4),
    "image": (1, 2, 4, 4),
    "volume": (1, 2, 2, 2, 4),
    "tokens": (1, 3),
}
LABELS, SIGNS = torch.tensor([2, 0, 3]), torch.tensor([1.0, -1.0, 1.0])
SHARES = torch.linspace(0.1, 0.9, 12).reshape(3, 4)


def on(layer, *arguments):
    """An argument is the name of an input, a function of all inputs, or a constant."""
    return layer, arguments


def spatial_layers():
    for rank, x in enumerate(("line", "image", "volume"), 1):

        def make(name, *arguments, rank=rank, **named):
            return getattr(nn, f"{name}{rank}d")(*arguments, **named)

        for name in ("Conv", "ConvTranspose"):
            yield on(make(name, 2, 2, 2, stride=2, padding=1), x)
            yield on(make(f"Lazy{name}", 2, 2), x)
        for name in ("BatchNorm", "InstanceNorm"):
            yield on(make(name, 2), x)
            yield on(make(f"Lazy{name}"), x)
        for name in ("AdaptiveAvgPool", "AdaptiveMaxPool", "AvgPool", "MaxPool"):
            yield on(make(name, 2), x)
        for name in ("CircularPad", "ReflectionPad", "ReplicationPad", "ZeroPad"):
            yield on(make(name, 1), x)
        yield on(make("ConstantPad", 1, 0.5), x)
        yield on(make("Dropout"), x)
        yield on(make("LPPool", 2, 2), x)
        yield on(Unpooled(make("MaxPool", 2, return_indices=True), make("MaxUnpool", 2)), x)


class Unpooled(nn.Module):
    def __init__(self, pool, unpool):
        super().__init__()
        self.pool, self.unpool = pool, unpool

    def forward(self, x):
        return self.unpool(*self.pool(x))


def elementwise_layers():
    names = """AlphaDropout CELU Dropout ELU FeatureAlphaDropout GELU GLU Hardshrink Hardsigmoid
        Hardswish Hardtanh Identity LeakyReLU LogSigmoid Mish PReLU RReLU ReLU ReLU6 SELU SiLU
        Sigmoid Softplus Softshrink Softsign Tanh Tanhshrink"""
    layers = [getattr(nn, name)() for name in names.split()]
    layers += [nn.GELU("tanh"), nn.Softplus(2), nn.Threshold(0.1, -2)]
    layers += [nn.LogSoftmax(1), nn.Softmax(1), nn.Softmin(0), nn.LayerNorm(4), nn.RMSNorm(4)]
    layers += [nn.Linear(4, 2), nn.LazyLinear(2), nn.Unflatten(1, (2, 2))]
    layers += [nn.RNNCell(4, 2), nn.GRUCell(4, 2), nn.LSTMCell(4, 2)]
    return [on(layer, "rows") for layer in layers]


def other_layers():
    on_images = [nn.ChannelShuffle(2), nn.Flatten(), nn.GroupNorm(1, 2), nn.LocalResponseNorm(2)]
    on_images += [nn.Softmax2d(), nn.SyncBatchNorm(2), nn.Unfold(2), nn.CrossMapLRN2d(3)]
    on_images += [nn.Sequential(nn.PixelUnshuffle(2), nn.PixelShuffle(2))]
    on_images += [nn.Upsample(scale_factor=1.5, mode="bicubic")]
    on_images += [nn.UpsamplingBilinear2d(5), nn.UpsamplingNearest2d(scale_factor=2)]
    yield from (on(layer, "image") for layer in on_images)
    yield on(nn.Fold((2, 3), (1, 2)), "line")
    yield from (on(kind(4, 2, batch_first=True), "line") for kind in (nn.RNN, nn.GRU, nn.LSTM))
    for layer in nn.Bilinear(4, 4, 2), nn.CosineSimilarity(), nn.PairwiseDistance():
        yield on(layer, "rows", "other")
    yield on(nn.Embedding(5, 2), "tokens")
    yield on(nn.EmbeddingBag(5, 2), "tokens")
    yield on(nn.MultiheadAttention(4, 2, batch_first=True), "line", "line", "line")
    # It holds the stacks and the layers of an encoder and of a decoder.
    yield on(nn.Transformer(4, 2, 1, 1, 4, batch_first=True), "line", "line")


def losses():
    for name in ["HuberLoss", "L1Loss", "MSELoss", "PoissonNLLLoss", "SmoothL1Loss"]:
        yield on(getattr(nn, name)(), "rows", "other")
    for name in ["BCEWithLogitsLoss", "MultiLabelSoftMarginLoss", "SoftMarginLoss"]:
        yield on(getattr(nn, name)(), "rows", SHARES)
    for layer in nn.CrossEntropyLoss(), nn.MultiMarginLoss(), nn.NLLLoss(), nn.NLLLoss2d():
        yield on(layer, "rows", LABELS)
    yield on(nn.LinearCrossEntropyLoss(4, 4), "rows", LABELS)
    yield on(nn.AdaptiveLogSoftmaxWithLoss(4, 4, [2], div_value=2), "rows", LABELS)
    yield on(nn.KLDivLoss(reduction="batchmean"), "rows", SHARES)
    yield on(nn.BCELoss(), lambda inputs: inputs["rows"].sigmoid(), SHARES)
    yield on(nn.CosineEmbeddingLoss(), "rows", "other", SIGNS)
    yield on(nn.GaussianNLLLoss(), "rows", "other", SHARES)
    yield on(nn.HingeEmbeddingLoss(), "rows", SIGNS[:, None])
    yield on(nn.MarginRankingLoss(), "rows", "other", SIGNS[:, None])
    yield on(nn.MultiLabelMarginLoss(), "rows", torch.tensor([[3, 0, -1, 1]] * 3))
    yield on(nn.CTCLoss(), "rows", torch.tensor([1, 2]), torch.tensor(3), torch.tensor(2))
    for layer in nn.TripletMarginLoss(), nn.TripletMarginWithDistanceLoss():
        yield on(layer, "rows", "other", SHARES)


def all_layers():
    torch.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):  # Some are deprecated.
        return [*spatial_layers(), *elementwise_layers(), *other_layers(), *losses()]


NO_LAYERS = {
    "holds other layers, and computes nothing": "Container DataParallel Module ModuleDict "
    "ModuleList ParameterDict ParameterList RNNBase RNNCellBase",
    "is random, even in evaluation mode": "FractionalMaxPool2d FractionalMaxPool3d",
}
# PyTorch has no translation for these, or their code branches on the values of tensors.
NOT_EXPORTED = {
    "dynamo": """AdaptiveAvgPool3d AdaptiveLogSoftmaxWithLoss CTCLoss CrossMapLRN2d
        GaussianNLLLoss RReLU""",
    "torchscript": """AdaptiveLogSoftmaxWithLoss BCELoss Bilinear CTCLoss ChannelShuffle
        CosineEmbeddingLoss CrossMapLRN2d HingeEmbeddingLoss HuberLoss L1Loss MarginRankingLoss
        MaxUnpool1d MaxUnpool2d MaxUnpool3d MultiLabelMarginLoss MultiMarginLoss PoissonNLLLoss
        RMSNorm SmoothL1Loss SoftMarginLoss Threshold TripletMarginLoss""",
}


class SideBySide(nn.Module):
    def __init__(self, cases):
        super().__init__()
        self.layers = nn.ModuleList(layer for layer, _ in cases)
        self.arguments = [arguments for _, arguments in cases]

    def results(self, *tensors):
        inputs = dict(zip(SHAPES, tensors, strict=True))

        def value(argument):
            if isinstance(argument, str):
                return inputs[argument]
            return argument(inputs) if callable(argument) else argument

        for layer, arguments in zip(self.layers, self.arguments, strict=True):
            for result in torch.utils._pytree.tree_leaves(layer(*map(value, arguments))):
                yield layer, result

    def forward(self, *tensors):
        return tuple(result for _, result in self.results(*tensors))


def draw_inputs():
    return tuple(
        torch.randint(5, shape) if name == "tokens" else 2 * torch.randn(shape)
        for name, shape in SHAPES.items()
    )


def names_in(layers):
    return {type(part).__name__ for layer in layers for part in layer.modules()}


def test_no_layer_is_forgotten():
    public = {
        name
        for name, kind in inspect.getmembers(nn, inspect.isclass)
        if issubclass(kind, nn.Module) and not name.startswith("_")
    }
    excused = set(" ".join(NO_LAYERS.values()).split())
    assert public - names_in(layer for layer, _ in all_layers()) - excused == set()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("exporter", NOT_EXPORTED)
def test_every_layer_is_read_as_it_computes(reader, exporter):
    torch.set_num_threads(1)
    left_out = set(NOT_EXPORTED[exporter].split())
    module = SideBySide([case for case in all_layers() if not names_in(case[:1]) & left_out])
    module(*draw_inputs())  # This makes the lazy layers' weights, and moves running statistics.
    module.eval()
    file = io.BytesIO()
    if exporter == "dynamo":
        program = torch.onnx.export(module, draw_inputs(), dynamo=True, verbose=False)
        file.write(program.model_proto.SerializeToString())
    else:
        torch.onnx.export(module, draw_inputs(), file, dynamo=False)

    points = [draw_inputs() for _ in range(3)]
    rows = [np.concatenate([each.numpy().ravel() for each in point]) for point in points]
    for point, outputs in zip(points, reader.run(file.getvalue(), rows), strict=True):
        for layer, result in module.results(*point):
            expected = result.detach().numpy().ravel()
            found, outputs = outputs[: expected.size], outputs[expected.size :]
            np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4, err_msg=str(layer))
        assert outputs == []


class Step(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        (Step(lambda x: x + torch.rand_like(x)), "it makes the output random"),
        (Step(lambda x: torch.special.zeta(x, x)), "PyTorch cannot export"),
        (Step(lambda x: x if x.sum() > 0 else -x), "PyTorch cannot export"),
        (nn.AvgPool2d(2, divisor_override=3), "is not the module"),
    ],
)
def test_a_refusal_names_the_layer(layer, cause):
    module = nn.Sequential(nn.Conv2d(1, 1, 1), nn.Sequential(nn.Tanh(), layer), nn.Flatten())
    with pytest.raises(pn.InputError, match=cause) as raised:
        pn.Network(module, torch.ones(1, 1, 2, 2))
    assert f"in its layer `1.1` ({type(layer).__name__})" in str(raised.value)
