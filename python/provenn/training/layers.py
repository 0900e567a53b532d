"""One view of PyTorch's two kinds of plain recurrent module."""

from dataclasses import dataclass

from torch import Tensor, nn


@dataclass(frozen=True)
class Layer:
    """h = relu(input_weights · x + state_weights · h + Σ biases). These are the module's own."""

    input_weights: Tensor
    state_weights: Tensor
    biases: list[Tensor]


def layers_of(rnn: nn.Module) -> list[Layer]:
    if not isinstance(rnn, nn.RNN | nn.RNNCell):
        raise TypeError(f"expected a torch.nn.RNN or RNNCell, but got a {type(rnn).__name__}")
    if rnn.nonlinearity != "relu":
        raise ValueError(f"expected nonlinearity='relu', but the RNN has {rnn.nonlinearity!r}")
    if getattr(rnn, "bidirectional", False):
        raise ValueError("a bidirectional RNN cannot be bounded step by step")
    suffixes = [f"_l{i}" for i in range(rnn.num_layers)] if isinstance(rnn, nn.RNN) else [""]
    return [
        Layer(
            getattr(rnn, f"weight_ih{suffix}"),
            getattr(rnn, f"weight_hh{suffix}"),
            [getattr(rnn, f"bias_{kind}{suffix}") for kind in ("ih", "hh") if rnn.bias],
        )
        for suffix in suffixes
    ]
