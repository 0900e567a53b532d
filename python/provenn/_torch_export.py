"""Turns a PyTorch module into the ONNX model that computes the same function."""

import contextlib
import importlib.util
import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from provenn._installation import InputError
from provenn._torch_layers import in_layer, layer_that_raised


def example_of_shape(module: Any, shape: tuple[int, ...]) -> Any:
    return _like_weights(module, torch.zeros(shape))


def as_examples(module: Any, example_input: object) -> tuple[Any, ...]:
    if example_input is None:
        raise InputError(
            "a torch.nn.Module needs an example input: provenn.Network(module, example_input)"
        )
    given = example_input if isinstance(example_input, tuple) else (example_input,)
    # A tensor that is given twice would be taken for one input.
    return tuple(
        each.detach().clone()
        if torch.is_tensor(each)
        else _like_weights(module, torch.tensor(each))
        for each in given
    )


def export(module: Any, examples: tuple[Any, ...]) -> bytes:
    """The module in evaluation mode, with its weights as they are.

    Tracing would keep only the branch that the example takes at an `if` on a tensor's value, and a
    verdict would be about another function. `torch.export` refuses such a module. The optimiser is
    off because it rounds: it folds batch normalisation into the weights.
    """
    if importlib.util.find_spec("onnxscript") is None:
        raise ModuleNotFoundError(
            "exporting a torch.nn.Module needs onnxscript: pip install onnxscript",
            name="onnxscript",
        )
    # Left to itself, the exporter unrolls an `nn.RNN`, and a system would see no memory in it.
    recurrent = {
        torch.ops.aten.rnn_relu.input: _recurrent_operator("Relu"),
        torch.ops.aten.rnn_tanh.input: _recurrent_operator("Tanh"),
    }
    try:
        with evaluating(module), _silence():
            program = torch.export.export(module, examples, strict=False)
            model = torch.onnx.export(
                program,
                dynamo=True,
                optimize=False,
                verbose=False,
                custom_translation_table=recurrent,
            )
    except Exception as error:
        shapes = " and ".join(str(tuple(each.shape)) for each in examples)
        root: BaseException = error
        while isinstance(root, torch.onnx.OnnxExporterError) and root.__cause__ is not None:
            root = root.__cause__
        cause = str(root).strip().partition("\n")[0]
        raise InputError(
            f"PyTorch cannot export {type(module).__name__} on an input of shape {shapes}"
            f"{in_layer(module, layer_that_raised(module, error))}: {cause}"
        ) from error
    return bytes(model.model_proto.SerializeToString())


def _recurrent_operator(activation: str) -> Any:
    """Translates PyTorch's operator for an `nn.RNN` to one ONNX `RNN` for each layer."""
    op = importlib.import_module("onnxscript").opset18

    def translate(
        sequence: Any,
        state: Any,
        parameters: Sequence[Any],
        has_biases: bool,
        layers: int,
        dropout: float,
        train: bool,
        bidirectional: bool,
        batch_first: bool,
    ) -> tuple[Any, Any]:
        directions, size = 2 if bidirectional else 1, state.shape[2]
        each = 4 if has_biases else 2  # Weights for the input and the state, and a bias for each.

        def stacked(layer: int, kind: int) -> Any:
            places = range(layer * directions, (layer + 1) * directions)
            return op.Concat(
                *(op.Unsqueeze(parameters[i * each + kind], [0]) for i in places), axis=0
            )

        if batch_first:
            sequence = op.Transpose(sequence, perm=[1, 0, 2])
        last_states = []
        for layer in range(layers):
            sequence, last = op.RNN(
                sequence,
                stacked(layer, 0),
                stacked(layer, 1),
                op.Concat(stacked(layer, 2), stacked(layer, 3), axis=1) if has_biases else None,
                None,
                op.Slice(state, [layer * directions], [(layer + 1) * directions], [0]),
                activations=[activation] * directions,
                direction="bidirectional" if bidirectional else "forward",
                hidden_size=size,
            )
            if bidirectional:
                sequence = op.Reshape(op.Transpose(sequence, perm=[0, 2, 1, 3]), [0, 0, -1])
            else:
                sequence = op.Squeeze(sequence, [1])
            last_states.append(last)
        if batch_first:
            sequence = op.Transpose(sequence, perm=[1, 0, 2])
        return sequence, op.Concat(*last_states, axis=0)

    return translate


def _like_weights(module: Any, tensor: Any) -> Any:
    weights = (each for each in module.state_dict().values() if torch.is_floating_point(each))
    return tensor.to(next(weights, torch.zeros(())))


@contextlib.contextmanager
def evaluating(module: Any) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for part, training in modes:  # Parents come first, and a layer may override `train`.
            part.train(training)


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    """The exporter talks about its own affairs, such as torchvision's absence."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.setLevel(level)
