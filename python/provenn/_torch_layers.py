"""Finds the layer of a PyTorch module that a refusal is about, to name it as its author does."""

import ast
import copy
import re
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from provenn._installation import InputError, native


def in_layer(module: Any, path: str | None, lead: str = ",") -> str:
    """The end of a sentence about the module; nothing for itself, or for an unknown layer."""
    layer = dict(module.named_modules(remove_duplicate=False)).get(path) if path else None
    return "" if layer is None else f"{lead} in its layer `{path}` ({type(layer).__name__})"


def layer_that_raised(module: Any, error: BaseException) -> str | None:
    """The innermost layer that was running, or whose operator was being translated."""
    paths = {id(layer): path for path, layer in module.named_modules()}
    found = None
    cause: BaseException | None = error
    while cause is not None:
        for frame, _ in traceback.walk_tb(cause.__traceback__):
            found = paths.get(id(frame.f_locals.get("self")), found)
            node = frame.f_locals.get("node")
            if isinstance(node, torch.fx.Node) and (stack := node.meta.get("nn_module_stack")):
                found = list(stack.values())[-1][0]
        cause = cause.__cause__
    return found


def layer_of_refused_node(export: bytes, message: str) -> str | None:
    named = re.search(r"node `([^`]*)`", message)
    nodes = _parse(export).graph.node
    paths = next((_scopes(node) for node in nodes if named and node.name == named[1]), [])
    return paths[-1] if paths else None


def first_layer_that_differs(module: Any, arguments: list[Any], export: bytes) -> str | None:
    """Compares the result of each layer that runs once with the last tensor exported for it."""
    model = _parse(export)
    last_tensors = {path: node.output[0] for node in model.graph.node for path in _scopes(node)}
    declared = {each.name: each for each in (*model.graph.value_info, *model.graph.output)}
    compared = []
    for path, result in _results_of_layers(module, arguments):
        port = declared.get(last_tensors.get(path, ""))
        if port and result.shape == tuple(n.dim_value for n in port.type.tensor_type.shape.dim):
            compared.append((path, result, copy.deepcopy(port)))
    point = np.concatenate([each.double().numpy(force=True).ravel() for each in arguments])
    del model.graph.output[:]
    model.graph.output.extend(port for _, _, port in compared)
    try:
        found = np.array(native.Network.from_bytes(model.SerializeToString(), "", None).run(point))
    except InputError:
        return None
    for path, result, _ in compared:
        expected, size = result.double().numpy(force=True).ravel(), result.numel()
        tolerance = 1000 * torch.finfo(result.dtype).eps * np.abs(expected).max(initial=1)
        if found.size >= size and np.abs(found[:size] - expected).max(initial=0) > tolerance:
            return path
        found = found[size:]
    return None


def _results_of_layers(module: Any, arguments: list[Any]) -> Iterator[tuple[str, Any]]:
    """In the order in which they end, so a layer comes before the one that holds it."""
    results: dict[str, list[Any]] = {}
    paths = {layer: path for path, layer in module.named_modules() if path}

    def note(layer: Any, _: object, result: Any) -> None:
        is_real = torch.is_tensor(result) and result.is_floating_point()
        results.setdefault(paths[layer], []).append(result.clone() if is_real else None)

    hooks = [layer.register_forward_hook(note) for layer in paths]
    try:
        with torch.no_grad():
            module(*(each.clone() for each in arguments))
    finally:
        for hook in hooks:
            hook.remove()
    for path, (result, *others) in results.items():
        if result is not None and not others:
            yield path, result


def _scopes(node: Any) -> list[str]:
    """The paths of the layers that a node is from, outermost first."""
    notes = {note.key: note.value for note in node.metadata_props}
    return list(ast.literal_eval(notes.get("pkg.torch.onnx.name_scopes", "[]"))[:-1])


def _parse(export: bytes) -> Any:
    import onnx  # It comes with onnxscript, whose absence the export reports.

    return onnx.ModelProto.FromString(export)
