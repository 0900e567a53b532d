"""Checks that a recurrent module, stepped as a system steps it, is the module on a sequence.

An export is of one length, and keeps no sign of how the module depends on that length. At one step,
`x[:, :1]` is exported as `x`, and a positional encoding as a constant. Only the module shows it.
"""

from __future__ import annotations

import threading
from typing import Any, NamedTuple

import numpy as np
import torch

from provenn._installation import InputError, native
from provenn._reference import Vector
from provenn._torch_comparison import Original, real_tensors
from provenn._torch_export import evaluating


class _Run(NamedTuple):
    """What the first recurrent layer took in, and the shapes of the module's outputs."""

    steps: int
    batch: int
    shapes: list[tuple[int, ...]]


def compare_on_longer_sequence(original: Original, file: str) -> None:
    """Raises `InputError` if a system would take the export, in `file`, for another network.

    A module that runs at one length only has no other meaning than its export.
    """
    module, (example, *others) = original.module, original.examples
    if others or (short := _try(module, example)) is None:
        return
    for axis in range(example.ndim):
        single = example.narrow(axis, 0, 1)
        run = _try(module, single)
        if run is not None and run.steps == short.steps and run.batch < short.batch:
            example, short = single, run
    # A table of positions may end soon after the example does.
    for more, axis in ((more, axis) for more in (6, 1) for axis in range(example.ndim)):
        places = torch.arange(example.shape[axis] + more, device=example.device)
        longer = example.index_select(axis, places % example.shape[axis])
        run = _try(module, longer)
        if run is not None and (run.steps, run.batch) == (short.steps + more, 1):
            shorter = _try(module, longer.narrow(axis, 0, len(places) - 1)) or short
            _LastStep(module, longer, axis, shorter).compare_with(native.SteppedNetwork(file))
            return


def _try(module: Any, example: Any) -> _Run | None:
    """Nothing if the module does not take this shape, or calls no recurrent layer."""
    seen: list[tuple[int, int]] = []
    thread = threading.get_ident()

    def note(layer: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        if threading.get_ident() != thread:  # Another question is running the same module.
            return
        sequence = arguments[0] if arguments else named["input"]
        first, second = sequence.shape[:2]
        if sequence.ndim == 2:
            seen.append((first, 1))
        else:
            seen.append((second, first) if layer.batch_first else (first, second))

    layers = [part for part in module.modules() if isinstance(part, torch.nn.RNNBase)]
    if not layers:
        return None
    hooks = [layer.register_forward_pre_hook(note, with_kwargs=True) for layer in layers]
    try:
        with evaluating(module), torch.no_grad():
            outputs = real_tensors(module(example.clone()))
    except Exception:  # The user's code may refuse a shape in any way.
        return None
    finally:
        for hook in hooks:
            hook.remove()
    return _Run(*seen[0], [tuple(each.shape) for each in outputs]) if seen else None


class _LastStep(Original):
    """The module on a longer sequence, with only the outputs that belong to its last step."""

    def __init__(self, module: Any, sequence: Any, time_axis: int, shorter: _Run) -> None:
        super().__init__(module, (sequence,))
        self._time_axis, self._shorter = time_axis, shorter
        self._steps = int(sequence.shape[time_axis])

    def compare_with(self, agent: native.SteppedNetwork) -> None:
        def run(point: Vector) -> list[float]:
            steps = np.moveaxis(point.reshape(self.examples[0].shape), self._time_axis, 0)
            return agent.run(steps.reshape(self._steps, -1).tolist())

        if agent.remembers:
            self.compare(run, self.points_anywhere())

    def _compared(self, outputs: Any) -> Any:
        parts = []
        for part, shape in zip(real_tensors(outputs), self._shorter.shapes, strict=False):
            # The first axis that has grown is time, perhaps flattened with the features. `squeeze`
            # may have dropped it from the shorter shape.
            sizes = enumerate(zip(part.shape, (*shape, *[0] * part.ndim), strict=False))
            grown = (axis for axis, (size, was) in sizes if size != was and size % self._steps == 0)
            axis = next(grown, None)
            parts.append(part if axis is None else part.chunk(self._steps, axis)[-1])
        return parts

    def _refuse(self, difference: str) -> None:
        raise InputError(
            f"one time step of {type(self.module).__name__} is not the whole module, so a system "
            f"cannot step it: on a sequence of {self._steps} steps, {difference}. It may not use "
            "the length of the sequence, or a step other than the last"
        )
