"""The certified accuracy of a data set, and its plot."""

from __future__ import annotations

import base64
import html
import math
import os
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from provenn._batches import Array, compare_on_new_ground, open_for_one
from provenn._call import Call
from provenn._installation import InputError, native
from provenn._network import File, Network, NetworkLike
from provenn._numbers import Numbers, as_array
from provenn._progress import ProgressLine
from provenn._questions import Distance, exact_radii, flat_domain, native_norm
from provenn._result import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from provenn._options import NetworkOptions

_MOST_POINTS_COMPARED = 32


@dataclass(frozen=True)
class Plot:
    """A picture, which a notebook shows. `svg` is the text of its file."""

    svg: str = field(repr=False)

    def save(self, file: File) -> None:
        """Writes it as SVG, whole or not at all."""
        path = Path(file)
        if path.suffix.lower() != ".svg":
            raise InputError(f"{path}: the plot is SVG, so the file's name must end in .svg")
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            partial.write_text(self.svg, encoding="utf-8")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    # As an image, its styles cannot reach the rest of the notebook.
    def _repr_html_(self) -> str:
        data = base64.b64encode(self.svg.encode()).decode()
        return f"<img alt='Accuracy against radius' src='data:image/svg+xml;base64,{data}'>"


@dataclass(frozen=True, eq=False)
class CertifiedAccuracy:
    """What is proved of each point of a data set at each radius.

    `verdicts` has a row for each point and a column for each radius. `robust_at` and `violated_at`
    bracket each point's own radius, and are NaN where an end is not known.
    """

    radii: Array
    verdicts: NDArray[np.str_]
    robust_at: Array
    violated_at: Array
    seconds: float
    _titles: list[str]  # Of the share, and of each radius.
    _plot: Plot

    @property
    def accuracy(self) -> Array:
        """For each radius, the share of the points that are proved to keep their label."""
        return self.certified / len(self.verdicts)

    @property
    def certified(self) -> NDArray[np.int64]:
        """For each radius, the number of those points."""
        return self._count("holds")

    @property
    def violated(self) -> NDArray[np.int64]:
        """The number that have a counterexample, which may be the point itself."""
        return self._count("violated")

    @property
    def undecided(self) -> NDArray[np.int64]:
        """The number that reached a limit first."""
        return self._count("unknown")

    def plot(self, file: File | None = None) -> Plot:
        """The accuracy against the radius. It is saved too if a file is given."""
        if file is not None:
            self._plot.save(file)
        return self._plot

    def __repr__(self) -> str:
        rows = self._table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)

    def _repr_html_(self) -> str:
        rows = (
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
            for i, row in enumerate(self._table())
            for tag in ["td" if i else "th"]
        )
        return f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>{self._plot._repr_html_()}"

    def _count(self, verdict: str) -> NDArray[np.int64]:
        return np.asarray((self.verdicts == verdict).sum(axis=0), dtype=np.int64)

    def _table(self) -> list[list[str]]:
        share, *radii = self._titles
        columns = radii, self.accuracy, self.certified, self.violated, self.undecided
        return [["radius", share, "certified", "violated", "undecided"]] + [
            [radius, f"{accuracy:.1%}", *map(str, counts)]
            for radius, accuracy, *counts in zip(*columns, strict=True)
        ]


def certified_accuracy(
    network: NetworkLike,
    data: Numbers | Iterable[Any],
    labels: Numbers | None = None,
    radii: Distance | Iterable[Distance] = (),
    *,
    norm: float | Literal["inf", "2", "1", "0"] = "inf",
    domain: tuple[Numbers, Numbers] | None = None,
    lowest_wins: bool = False,
    precision: float | None = None,
    example_input: object = None,
    nnet_scaling: bool | None = None,
    **options: Unpack[NetworkOptions],
) -> CertifiedAccuracy:
    """For each radius, the share of the points that provably keep their label within it.

    `data` is an array whose first axis counts the points, or a PyTorch `Dataset` or `DataLoader`
    of points with their labels. `timeout` is for each point. With a `precision`, each point's own
    radius is bracketed too.
    """
    began = time.monotonic()
    if options.get("expect") is not None:
        raise TypeError("certified_accuracy() got an unexpected keyword argument 'expect'")
    points, given = _read(data, labels)
    line = ProgressLine(len(points))
    shown = options.get("progress") or (None if options.get("quiet") else line.show)
    call = Call("certified_accuracy", {**options, "progress": shown})

    question = native.RadiusQuestion()
    is_one = isinstance(radii, str) or not np.iterable(radii)
    listed: Any = [radii] if is_one else radii
    question.radii = [each for radius in listed for each in exact_radii(radius)]
    if not question.radii:
        raise InputError("there are no radii; give some, as in radii=[1 / 255, 2 / 255]")
    question.norm = native_norm(norm)
    question.lowest_wins = lowest_wins
    question.precision = math.inf if precision is None else float(precision)
    if domain is not None:
        question.lower, question.upper = flat_domain(domain, points.shape[1:])

    opened = open_for_one(network, points.shape, nnet_scaling, example_input)
    ports = opened._ports(points.shape[1:], options.get("axes"))
    ports.check_shape(points.shape[1:], "each point")
    flat = points.reshape(len(points), -1)
    columns, features = tuple(map(str, getattr(data, "columns", ()))), ports.labels.features
    if columns and features and columns != features:
        raise InputError(f"the data has {list(columns)}, but the network takes {list(features)}")
    names = getattr(getattr(opened._original, "_estimator", None), "classes_", None)
    classes = _classes(given, len(points), ports.outputs, names)
    _check_points(flat, question)
    _compare_with_module(opened, flat, question)

    outcome = native.AccuracyOutcome()
    try:
        job = call.finish(
            native.certified_accuracy, opened._native, question, flat, classes, outcome
        )
    finally:
        line.clear()
    call.warn(Result.from_json(job.take_json()).warnings)
    for found in outcome.counterexamples:
        opened._compare_on(found, found)
    if (report := options.get("report")) is not None:
        native.write_report(report, outcome.to_html(opened._native, question))

    unreached: Any = ["unknown"] * len(question.radii), None, None
    rows = outcome.points()
    verdicts, robust_at, violated_at = zip(
        *rows, *[unreached] * (len(points) - len(rows)), strict=True
    )
    return CertifiedAccuracy(
        np.array([each.numerator / each.denominator for each in question.radii]),
        np.array(verdicts),
        np.array(robust_at, dtype=float),
        np.array(violated_at, dtype=float),
        time.monotonic() - began,
        ["accuracy" if classes else "share", *map(_title, question.radii)],
        Plot(outcome.to_svg()),
    )


def _title(radius: native.Fraction) -> str:
    return f"{radius.numerator:.6g}" if radius.denominator == 1 else str(radius)


def _read(data: Any, labels: Any) -> tuple[Array, NDArray[Any] | None]:
    """The points, with a first axis that counts them, and their labels if they have any."""
    loading = sys.modules.get("torch.utils.data")
    if loading is not None and isinstance(data, loading.Dataset | loading.DataLoader):
        data, own = _read_items(data, getattr(data, "batch_sampler", None) is not None)
        if own is not None and labels is not None:
            raise InputError("the data set has labels of its own; give the radii as radii=[...]")
        labels = labels if own is None else own
    elif isinstance(data, list) and data and hasattr(data[0], "detach"):
        data = [as_array(each) for each in data]
    points = np.asarray(as_array(data), dtype=float, order="C")
    if points.ndim < 2 or points.size == 0:
        raise InputError(
            f"the data has the shape {points.shape}, but needs a first axis that counts the "
            "points, and at least one of them"
        )
    return points, None if labels is None else as_array(labels)


def _read_items(data: Any, in_batches: bool) -> tuple[NDArray[Any], NDArray[Any] | None]:
    is_indexed = not hasattr(data, "__iter__")
    items = (data[i] for i in range(len(data))) if is_indexed else data
    columns: list[list[NDArray[Any]]] = [[], []]
    for item in items:
        parts = item if isinstance(item, tuple | list) else [item]
        if isinstance(item, dict) or len(parts) > 2:
            raise InputError("each item of the data set must be a point, or a point and its label")
        for column, part in zip(columns, parts, strict=False):
            column.append(as_array(part) if in_batches else as_array(part)[np.newaxis])
    points, labels = (np.concatenate(column) if column else None for column in columns)
    return np.zeros(0) if points is None else points, labels


def _classes(labels: NDArray[Any] | None, points: int, outputs: int, names: Any) -> list[int]:
    """The output of each label. An estimator has `names` for its outputs."""
    if labels is None:
        return []
    if labels.size != points:
        raise InputError(f"there are {points} points, but the labels have the shape {labels.shape}")
    known = list(range(outputs)) if names is None else np.ravel(names).tolist()
    places = {name: place for place, name in enumerate(known)}
    listed = labels.ravel().tolist()
    for i, label in enumerate(listed):
        if label not in places:
            classes = f"0 to {outputs - 1}" if names is None else ", ".join(map(repr, known))
            raise InputError(f"the label of point {i} is {label!r}, but the classes are {classes}")
    return [places[label] for label in listed]


def _domain_of(question: native.RadiusQuestion) -> tuple[Array, Array]:
    return np.array(question.lower or [-np.inf]), np.array(question.upper or [np.inf])


def _check_points(points: Array, question: native.RadiusQuestion) -> None:
    """The engine would refuse such a point too, but only after the work on those before it."""
    least, most = _domain_of(question)
    is_bad = ~(np.isfinite(points) & (least <= points) & (points <= most))
    if is_bad.any():
        row, column = np.argwhere(is_bad)[0]
        number = points[row, column]
        fault = "outside the domain" if math.isfinite(number) else "which is no finite number"
        raise InputError(f"input {column} of point {row} is {number}, {fault}")


def _compare_with_module(network: Network, points: Array, question: native.RadiusQuestion) -> None:
    """At points from all over the data set, and around a few of them."""
    if network._original is None:
        return
    some = points[np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS_COMPARED]]
    network._original.compare(network._native.run, some)
    reach = max(each.numerator / each.denominator for each in question.radii)
    least, most = _domain_of(question)
    compare_on_new_ground(network, np.maximum(some - reach, least), np.minimum(some + reach, most))
