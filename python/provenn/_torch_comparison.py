"""Checks an export against the PyTorch module that it came from, by running both."""

import copy
import math
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from provenn._installation import InputError
from provenn._reference import Reference, Vector
from provenn._torch_export import evaluating
from provenn._torch_layers import first_layer_that_differs, in_layer, layer_of_refused_node

# A large network is run at no further points after this long, but always at two.
_SECONDS = 2.0


class Original(Reference):
    """A module as it was when it was exported, with the examples that it was exported on."""

    def __init__(self, module: Any, examples: tuple[Any, ...]) -> None:
        self.examples = examples
        self.export = b""  # With this, a refusal can name a layer.
        try:
            self.module = copy.deepcopy(module)
        except (RuntimeError, TypeError):  # It holds a lock, say, or a computed tensor.
            self.module, self._wide = module, None
        else:
            self._wide = copy.deepcopy(module).double()

    @property
    def inputs(self) -> int:
        return sum(int(each.numel()) for each in self.examples)

    def points_anywhere(self) -> Iterator[Vector]:
        """For when no region is known: near the example, and at several scales."""
        example = _join(self.examples)
        # Few integers may be valid, as tokens are, so those stay as they are in the example.
        varies = _join(torch.full(each.shape, each.is_floating_point()) for each in self.examples)
        random = np.random.default_rng(0)
        yield example + varies * random.normal(size=example.size)
        yield example
        for scale in (10, 0.1, 1, 100):
            yield np.where(varies, scale * random.normal(size=example.size), example)

    def points_of_calls(self, calls: list[Any]) -> Iterator[Vector]:
        """Of a system's calls. A recurrent module gets other calls as the earlier steps, with time
        before the features, and also after them if the example's shape allows that."""
        rows, shape = np.array(calls, float), self.examples[0].shape
        width = rows.shape[1]
        steps = math.ceil(self.inputs / width)
        for last in range(len(rows)):
            sequence = rows[(last - np.arange(steps)[::-1]) % len(rows)]
            yield np.resize(sequence, self.inputs)
            if steps > 1 and shape[-2:-1] == (width,):
                yield sequence.reshape(-1, shape[-1], width).swapaxes(1, 2).ravel()

    def compare(self, run: Callable[[Vector], list[float]], points: Iterable[Vector]) -> None:
        """Raises `InputError` if `run`, the export, is off by more than the module's rounding."""
        began = time.monotonic()
        for count, point in enumerate(points):
            if count >= 2 and time.monotonic() - began > _SECONDS:
                return
            arguments = self._arguments(point)
            try:
                expected = self._run(self.module, arguments)
            except (IndexError, RuntimeError):
                continue  # An index is out of range, and there the export is undefined too.
            found = np.array(run(_join(arguments)))
            if not np.array_equal(expected, self._run(self.module, arguments), equal_nan=True):
                self._refuse("the module gives other outputs when it is run again")
            if found.size != expected.size:
                self._refuse(f"it has {found.size} outputs, and the module has {expected.size}")
            with np.errstate(invalid="ignore", over="ignore"):
                errors = np.abs(found - expected) - self._tolerance(arguments, expected)
            errors[~np.isfinite(errors)] = 0  # An overflow in either shows nothing.
            if errors.max(initial=0) > 0:
                worst = errors.argmax()
                shown = np.array2string(_join(arguments), threshold=6, separator=", ")
                self._refuse(
                    f"at the input {shown}, output {worst} is {float(found[worst])!r} in the "
                    f"export, and {float(expected[worst])!r} in the module"
                    f"{self._place_of_difference(arguments)}"
                )

    def place_of_refusal(self, message: str) -> str:
        """For a message of the reader about a node of the export."""
        path = layer_of_refused_node(self.export, message)
        return in_layer(self.module, path, f"; {type(self.module).__name__} computes that")

    def why_not_stepped(self, export: bytes) -> str | None:
        from provenn._torch_sequences import compare_on_longer_sequence

        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "network"
            file.write_bytes(export)
            try:
                compare_on_longer_sequence(self, str(file))
            except InputError as error:
                return str(error).removeprefix(f"{file}: ")
        return None

    def _place_of_difference(self, arguments: list[Any]) -> str:
        if not self.export:
            return ""
        with evaluating(self.module):
            path = first_layer_that_differs(self.module, arguments, self.export)
        return in_layer(self.module, path, "; they first differ")

    def _tolerance(self, arguments: list[Any], expected: Vector) -> Vector:
        """An output's rounding shows in float64, and when the inputs move by a few last digits."""
        reals = real_tensors(arguments) or real_tensors(list(self.module.parameters()))
        precision = max((torch.finfo(each.dtype).eps for each in reals), default=2.0**-23)
        others = [
            self._run(self.module, _map_reals(arguments, torch.mul, 1 + digits * precision))
            for digits in (2, -3)
        ]
        if self._wide is not None and precision > np.finfo(np.float64).eps:
            try:
                others.append(self._run(self._wide, _map_reals(arguments, torch.Tensor.double)))
            except RuntimeError:  # It makes float32 tensors of its own.
                self._wide = None
        noise = np.nan_to_num(np.abs(np.array(others) - expected), nan=0, posinf=0).max(axis=0)
        sizes = np.nan_to_num(np.abs(expected), nan=0, posinf=0)
        # An output that is exactly 0 has no last digit, so it borrows one from the others.
        sizes += min(1.0, sizes.max(initial=0)) / 8
        factor = 32 if len(others) > 2 else 256
        tolerance: Vector = factor * (noise + precision * sizes)
        return tolerance

    def _arguments(self, point: Vector) -> list[Any]:
        parts = torch.from_numpy(point).split([each.numel() for each in self.examples])
        return [
            _nearest_like(part.reshape(example.shape), example)
            for part, example in zip(parts, self.examples, strict=True)
        ]

    def _run(self, module: Any, arguments: list[Any]) -> Vector:
        with evaluating(module), torch.no_grad():
            return _flatten(self._compared(module(*(each.clone() for each in arguments))))

    def _compared(self, outputs: Any) -> Any:
        return outputs

    def _refuse(self, difference: str) -> None:
        raise InputError(
            f"PyTorch's export of {type(self.module).__name__} is not the module, so no verdict "
            f"would be about it: {difference}. Rewrite the step that the exporter changes, such as "
            "a pool's divisor_override, or a Python float in a float64 module"
        )


def real_tensors(outputs: Any) -> list[Any]:
    """The tensors of reals among them."""
    leaves = torch.utils._pytree.tree_leaves(outputs)
    return [leaf for leaf in leaves if torch.is_tensor(leaf) and leaf.is_floating_point()]


def _map_reals(tensors: list[Any], function: Callable[..., Any], *more: float) -> list[Any]:
    return [function(each, *more) if each.is_floating_point() else each for each in tensors]


def _nearest_like(numbers: Any, example: Any) -> Any:
    return (numbers if example.is_floating_point() else numbers.round()).to(example)


def _join(tensors: Iterable[Any]) -> Vector:
    parts = [each.detach().cpu().double().numpy().ravel() for each in tensors]
    return np.concatenate([np.zeros(0), *parts])


def _flatten(outputs: Any) -> Vector:
    """What a network's `Y` counts through: the reals, or the labels if there are only those."""
    leaves = torch.utils._pytree.tree_leaves(outputs)
    return _join(real_tensors(leaves) or filter(torch.is_tensor, leaves))
