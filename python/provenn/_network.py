"""A network, from a file or from a model in memory."""

from __future__ import annotations

import functools
import gzip
import math
import os
import sys
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from provenn._call import Call
from provenn._installation import InputError, native
from provenn._result import Result

if TYPE_CHECKING:
    from provenn._options import Axes
    from provenn._reference import Reference

File: TypeAlias = str | os.PathLike[str]


_CONVERSIONS = {
    "keras": 'export it with model.export("model.onnx", format="onnx")',
    "lightgbm": "tree ensembles are out of scope",
    "xgboost": "tree ensembles are out of scope",
}


class _ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


class _Module(Protocol):
    def forward(self, *inputs: Any, **named: Any) -> Any: ...


class _Estimator(Protocol):
    def predict(self, inputs: Any, /) -> Any: ...


Source: TypeAlias = File | bytes | bytearray | memoryview | _ModelProto | _Module | _Estimator


class Labels(NamedTuple):
    """What an estimator says of its features and outputs. Other networks say nothing."""

    features: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    main_output: int | None = None
    has_classes: bool = True
    classes: tuple[str, ...] = ()

    def joined(self, other: Labels) -> Labels:
        """For two networks that are compared output by output."""
        for own, others in ((self.features, other.features), (self.outputs, other.outputs)):
            if own and others and own != others:
                raise InputError(f"one network has {list(own)}, where the other has {list(others)}")
        return self._replace(
            features=self.features or other.features,
            outputs=self.outputs if other.outputs else (),
            main_output=self.main_output if other.outputs else None,
            has_classes=self.has_classes and other.has_classes,
        )


class Ports(NamedTuple):
    """The shapes of a network's inputs, how many numbers it puts out, and its batch's size."""

    input_shapes: tuple[tuple[int, ...], ...]
    outputs: int
    batch: int
    labels: Labels

    @property
    def inputs(self) -> int:
        return sum(map(math.prod, self.input_shapes))

    def check_shape(self, shape: tuple[int, ...], what: str) -> None:
        """An image with its channels last has the right size too, but means something else."""
        given, *wanted = ([n for n in each if n != 1] for each in (shape, *self.input_shapes))
        suits = len(given) <= 1 or wanted in ([given], [[self.inputs]])
        if shape and not (suits and math.prod(shape) == self.inputs):
            takes = " and ".join(map(str, self.input_shapes))
            raise InputError(f"{what} has the shape {shape}, but the network takes {takes}")


class Network:
    """A network that is read once, for any number of questions and threads.

    `source` is an ONNX or .nnet file or its bytes, an `onnx.ModelProto`, a fitted scikit-learn
    estimator, or a `torch.nn.Module` with its `example_input`. The last two are exported now, and
    compared with their exports. `nnet_scaling` says whether a .nnet file's header is applied; by
    default, each question's inputs decide. `name` stands for a model in memory in messages.
    """

    def __init__(
        self,
        source: Source,
        example_input: object = None,
        *,
        nnet_scaling: bool | None = None,
        name: str = "<network>",
    ) -> None:
        self._nnet_scaling = nnet_scaling
        self._original: Reference | None = None
        self._labels = Labels()
        self._known_ports: dict[tuple[int, str], Ports] = {}
        self._content: bytes | None = None
        self._stamp: tuple[int, ...] = ()
        if example_input is not None and not is_module(source):
            raise TypeError("only a torch.nn.Module takes an example input")
        if isinstance(source, str | os.PathLike):
            self._name = os.fspath(source)
            self._stamp = _stamp_of(source)
            self._native = native.Network.from_file(source, nnet_scaling)
        else:
            self._name = name
            if is_module(source):
                content = self._export(source, example_input)
            elif _is_estimator(source):
                content = self._convert(source)
            else:
                content = _serialise(source)
            self._content = unpack(content, name)
            self._native = native.Network.from_bytes(self._content, name, nnet_scaling)
        if self._original is not None:
            try:
                self.load()
            except InputError as error:
                raise InputError(f"{error}{self._original.place_of_refusal(str(error))}") from None
            self._original.compare(self._native.run, self._original.points_anywhere())

    def load(self) -> Network:
        """Reads it now, and not in the first question. Returns the network itself."""
        reading = Call("verify", {"quiet": True}).run(native.load, self._native, 0, True)
        if reading.reason:
            raise MemoryError(reading.reason)
        return self

    def to_bytes(self) -> bytes:
        """What its file holds, or would hold. Weights in files of their own are not included."""
        return Path(self._file()).read_bytes() if self._content is None else self._content

    def __repr__(self) -> str:
        return f"Network({self._name!r})"

    def __getstate__(self) -> dict[str, Any]:
        source = self._file() if self._content is None else self._content
        given = {"source": source, "nnet_scaling": self._nnet_scaling, "name": self._name}
        # A module stays behind, so what only it can show goes along.
        return given | {"why_not_stepped": self._why_not_stepped, "labels": self._labels}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._why_not_stepped = state.pop("why_not_stepped", None)
        labels = state.pop("labels", Labels())
        Network.__init__(self, **state)
        self._labels = labels

    def _export(self, module: Any, example_input: object) -> bytes:
        from provenn._torch_comparison import Original
        from provenn._torch_export import as_examples, export

        examples = as_examples(module, example_input)
        self._original = original = Original(module, examples)
        original.export = export(module, tuple(each.clone() for each in examples))
        return original.export

    def _convert(self, estimator: Any) -> bytes:
        from provenn._estimators import Estimator

        self._original = original = Estimator(estimator)
        self._labels = original.labels()
        return original.export()

    def _compare_on(self, lower: ArrayLike, upper: ArrayLike) -> None:
        """Compares a module with its export in a box, which may span several networks' inputs."""
        if self._original is None:
            return
        low, high = np.ravel(lower).astype(float), np.ravel(upper).astype(float)
        size = self._original.inputs
        if low.size % size != 0:
            low, high = np.full(size, low.min()), np.full(size, high.max())
        for box in zip(low.reshape(-1, size), high.reshape(-1, size), strict=True):
            points = [box[0]] if np.array_equal(*box) else self._original.points_in(*box)
            self._original.compare(self._native.run, points)

    def _compare_at_calls(self, calls: list[Any]) -> None:
        if self._original is not None and calls:
            self._original.compare(self._native.run, self._original.points_of_calls(calls))

    def _ports_within(self, call: Call, shape: tuple[int, ...]) -> Ports | Result:
        """For a box or a point of this shape; the call's result, if a limit is reached first."""
        count = math.prod(shape) if shape else 0
        if (key := (count, call.options.axes)) not in self._known_ports:
            reading = call.run(native.load, self._native, count, False)
            if reading.reason:
                return reading
            shapes, outputs, batch = self._native.ports(call.options, count)
            self._known_ports[key] = Ports(tuple(map(tuple, shapes)), outputs, batch, self._labels)
        return self._known_ports[key]

    def _ports(self, shape: tuple[int, ...], axes: Axes | None) -> Ports:
        ports = self._ports_within(Call("verify", {"quiet": True, "axes": axes}), shape)
        if isinstance(ports, Result):
            raise MemoryError(ports.reason)
        return ports

    def _file(self) -> str:
        """For whoever reads it again, and must get the network that this one answers for."""
        if self._stamp and _stamp_of(self._name) != self._stamp:
            raise InputError(f"{self._name} has changed since Network(...) opened it")
        return self._name

    def _as_file(self, spare: Path) -> str:
        """Its own file, or else `spare`, to which it is written."""
        if self._content is None:
            return self._file()
        spare.write_bytes(self._content)
        return str(spare)

    @functools.cached_property
    def _why_not_stepped(self) -> str | None:
        """Why a system, which feeds a recurrent module sequences of any length, cannot call it."""
        return self._original.why_not_stepped(self.to_bytes()) if self._original else None


NetworkLike: TypeAlias = Network | Source


def open_network(
    network: NetworkLike,
    nnet_scaling: bool | None = None,
    shape: tuple[int, ...] = (),
    example_input: object = None,
) -> Network:
    """`shape` is that of the question's box or point, and stands in for a module's example."""
    if isinstance(network, Network):
        if nnet_scaling not in (None, network._nnet_scaling):
            raise InputError("give nnet_scaling to Network(...), which reads the file")
        return network
    if example_input is None and shape and is_module(network):
        from provenn._torch_export import example_of_shape

        example_input = example_of_shape(network, shape)
    return Network(network, example_input, nnet_scaling=nnet_scaling)


def _stamp_of(file: File) -> tuple[int, ...]:
    try:
        facts = Path(file).stat()
    except OSError:
        return ()
    return facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns


def unpack(content: bytes, name: str) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name}: the gzip data is cut off or corrupt") from error


def is_module(source: object) -> bool:
    # Whoever has a module has imported PyTorch, which is too slow to import for nothing.
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(source, torch.nn.Module)


def _is_estimator(source: object) -> bool:
    base = sys.modules.get("sklearn.base")
    return base is not None and isinstance(source, base.BaseEstimator)


def _serialise(source: Any) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if type(source).__name__ == "ModelProto":
        return bytes(source.SerializeToString())
    packages = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    advice = next((f"; {text}" for name, text in _CONVERSIONS.items() if name in packages), "")
    raise TypeError(
        "a network is a path, bytes, an onnx.ModelProto, a torch.nn.Module or a scikit-learn "
        f"estimator, not {type(source).__name__}{advice}"
    )
