"""Turns a PyTorch module into the ONNX model that computes the same function."""

import contextlib
import importlib.util
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import torch

from provenn._installation import InputError


def example_of_shape(module: Any, shape: tuple[int, ...]) -> Any:
    return _like_weights(module, torch.zeros(shape))


def export(module: Any, example_input: object) -> bytes:
    """The module in evaluation mode, with its weights as they are.

    Tracing would keep only the branch that the example takes at an `if` on a tensor's value, and a
    verdict would be about another function. `torch.export` refuses such a module. The optimiser is
    off because it rounds: it folds batch normalisation into the weights.
    """
    if example_input is None:
        raise InputError(
            "a torch.nn.Module needs an example input: provenn.Network(module, example_input)"
        )
    if importlib.util.find_spec("onnxscript") is None:
        raise ModuleNotFoundError(
            "exporting a torch.nn.Module needs onnxscript: pip install onnxscript",
            name="onnxscript",
        )
    given = example_input if isinstance(example_input, tuple) else (example_input,)
    # A tensor that is given twice would be taken for one input.
    examples = tuple(
        each.detach().clone()
        if torch.is_tensor(each)
        else _like_weights(module, torch.tensor(each))
        for each in given
    )
    try:
        with _evaluating(module), _silence():
            program = torch.export.export(module, examples, strict=False)
            model = torch.onnx.export(program, dynamo=True, optimize=False, verbose=False)
    except Exception as error:
        shapes = " and ".join(str(tuple(each.shape)) for each in examples)
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"PyTorch cannot export {type(module).__name__} on an input of shape {shapes}: {cause}"
        ) from error
    return bytes(model.model_proto.SerializeToString())


def _like_weights(module: Any, tensor: Any) -> Any:
    weights = (each for each in module.state_dict().values() if torch.is_floating_point(each))
    return tensor.to(next(weights, torch.zeros(())))


@contextlib.contextmanager
def _evaluating(module: Any) -> Iterator[None]:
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
