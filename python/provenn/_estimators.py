"""Turns a scikit-learn estimator into an ONNX model in float64, and checks that by running both."""

import copy
import importlib.util
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

import numpy as np
import sklearn.base
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from provenn._installation import InputError
from provenn._network import Labels
from provenn._reference import Reference, Vector

# Float64 rounds by far less than this share, and a constant that was cut to float32 by more.
_TOLERANCE = 1e-9


class Estimator(Reference):
    """An estimator as it was when it was exported.

    A classifier's outputs are its `predict_proba`, or without that its `decision_function`, with a
    score for each class. A regressor's are its `predict`.
    """

    def __init__(self, estimator: Any) -> None:
        self._estimator = copy.deepcopy(getattr(estimator, "best_estimator_", estimator))
        self._steps = list(_steps_of(self._estimator))
        self._is_classifier = sklearn.base.is_classifier(self._estimator)
        for step in self._steps:
            if advice := _obstacle(step):
                self._refuse(f"it has a {type(step).__name__}, and {advice}")
        if not (self._is_classifier or sklearn.base.is_regressor(self._estimator)):
            self._refuse("it is neither a classifier nor a regressor")
        try:
            check_is_fitted(self._estimator)
        except NotFittedError:
            self._refuse("it is not fitted")
        self._features = tuple(map(str, getattr(self._estimator, "feature_names_in_", ())))
        # One that predicts several labels at once has no one class.
        self._has_classes = (
            self._is_classifier and self._call("predict", np.ones(self.inputs)).ndim == 0
        )

    @property
    def inputs(self) -> int:
        return int(self._estimator.n_features_in_)

    def labels(self) -> Labels:
        if not self._has_classes:
            return Labels(self._features, has_classes=False)
        kind = "probability" if hasattr(self._estimator, "predict_proba") else "score"
        classes = tuple(map(str, self._estimator.classes_))
        outputs = tuple(f"the {kind} of class {each}" for each in classes)
        return Labels(self._features, outputs, 1 if len(classes) == 2 else None, classes=classes)

    def export(self) -> bytes:
        """With one input tensor, and one output tensor, which is no label."""
        if importlib.util.find_spec("skl2onnx") is None:
            raise ModuleNotFoundError(
                "exporting a scikit-learn estimator needs skl2onnx: pip install skl2onnx",
                name="skl2onnx",
            )
        import onnx.utils
        import skl2onnx
        from skl2onnx.common.data_types import DoubleTensorType

        whole = copy.deepcopy(self._estimator)
        *_, last = steps = list(_steps_of(whole))
        for step in steps:
            if isinstance(step, ColumnTransformer):
                _number_columns(step)
        is_linear = self._has_classes and _is_plainly_linear(last)
        if is_linear:
            whole = _with_last_step(whole, _scores_of(last))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                model = skl2onnx.convert_sklearn(
                    whole,
                    initial_types=[("X", DoubleTensorType([1, self.inputs]))],
                    options={"zipmap": False} if self._is_classifier and not is_linear else None,
                )
        except Exception as error:
            self._refuse(f"skl2onnx cannot export it: {str(error).strip().splitlines()[0]}")
        if is_linear and isinstance(last, LogisticRegression):
            _add_probabilities(model, len(last.classes_))
        model = onnx.utils.Extractor(model).extract_model(["X"], [model.graph.output[-1].name])
        return bytes(model.SerializeToString())

    def points_anywhere(self) -> Iterator[Vector]:
        random = np.random.default_rng(0)
        for scale in (1, 0.1, 10, 1000):
            yield scale * random.normal(size=self.inputs)

    def points_of_calls(self, calls: list[Any]) -> Iterator[Vector]:
        yield from np.array(calls, float)

    def compare(self, run: Callable[[Vector], list[float]], points: Iterable[Vector]) -> None:
        for point in points:
            try:
                expected, nearby = self._outputs(point), self._outputs(point * (1 + 1e-13))
            except ValueError:
                continue  # The estimator takes no such input.
            found = np.array(run(point))
            if found.size != expected.size:
                self._refuse(f"its export has {found.size} outputs, and it has {expected.size}")
            with np.errstate(invalid="ignore"):
                slack = _TOLERANCE * np.abs(expected).max() + 32 * np.abs(nearby - expected)
                errors = np.nan_to_num(np.abs(found - expected) - slack, nan=0, posinf=0)
            place = f"at the input {np.array2string(point, threshold=6, separator=', ')}"
            if errors.max() > 0:
                worst = errors.argmax()
                self._refuse(
                    f"{place}, output {worst} is {float(found[worst])!r} in its export, and "
                    f"{float(expected[worst])!r} in the estimator"
                )
            if self._has_classes:
                label = list(self._estimator.classes_).index(self._call("predict", point))
                if expected[label] < expected.max() - slack.max():
                    self._refuse(f"{place}, it predicts another class than the highest output's")

    def place_of_refusal(self, message: str) -> str:
        return f"; that is in the export of {self._name()}"

    def _outputs(self, point: Vector) -> Vector:
        if not self._is_classifier:
            return np.ravel(self._call("predict", point)).astype(float)
        if hasattr(self._estimator, "predict_proba"):
            return np.ravel(self._call("predict_proba", point)).astype(float)
        scores = np.ravel(self._call("decision_function", point)).astype(float)
        return np.concatenate([-scores, scores]) if scores.size == 1 else scores

    def _call(self, method: str, point: Vector) -> Any:
        row: Any = point[np.newaxis]
        if self._features and any(isinstance(each, ColumnTransformer) for each in self._steps):
            row = importlib.import_module("pandas").DataFrame(row, columns=self._features)
        with warnings.catch_warnings():  # Of missing names, and of overflow.
            warnings.simplefilter("ignore")
            return np.asarray(getattr(self._estimator, method)(row)[0])

    def _name(self) -> str:
        names = [type(each).__name__ for each in self._steps]
        return names[0] if len(names) == 1 else f"the pipeline of {', '.join(names)}"

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(f"{self._name()} cannot be verified: {cause}") from None


def _steps_of(estimator: Any) -> Iterator[Any]:
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _steps_of(step)
    elif isinstance(estimator, sklearn.base.BaseEstimator):
        yield estimator
        for _, step, _ in getattr(estimator, "transformers_", ()):
            yield from _steps_of(step)


def _obstacle(step: Any) -> str | None:
    if type(step).__module__.startswith("sklearn.tree") or any(
        word in type(step).__name__ for word in ("Forest", "Trees", "Boost")
    ):
        return "trees and their ensembles are out of scope"
    if type(step).__name__.endswith("Encoder"):
        return (
            "categories must come encoded; ask about the steps after it, with one_hot= in the "
            "domain"
        )
    return None


def _number_columns(transformer: Any) -> None:
    """The export has one input tensor, whose columns have no names."""
    names = list(getattr(transformer, "feature_names_in_", ()))

    def numbered(columns: Any) -> Any:
        listed = [columns] if isinstance(columns, str) else columns
        if isinstance(listed, slice) or np.asarray(listed).dtype == bool:
            return np.arange(transformer.n_features_in_)[listed].tolist()
        return [names.index(each) if isinstance(each, str) else int(each) for each in listed]

    transformer.transformers_ = [
        (name, step, numbered(columns)) for name, step, columns in transformer.transformers_
    ]


def _is_plainly_linear(classifier: Any) -> bool:
    """skl2onnx has no float64 export of these, or one that divides by a sum that is always 1."""
    kind = type(classifier)
    is_linear = kind.__module__.startswith("sklearn.linear_model") or kind.__name__ == "LinearSVC"
    return is_linear and (
        isinstance(classifier, LogisticRegression) or not hasattr(classifier, "predict_proba")
    )


def _scores_of(classifier: Any) -> Any:
    """The regressor that predicts a linear classifier's scores."""
    weights = np.atleast_2d(classifier.coef_).astype(float)
    biases = np.broadcast_to(classifier.intercept_, len(weights)).astype(float)
    if len(weights) == 1 and not isinstance(classifier, LogisticRegression):
        weights, biases = np.concatenate([-weights, weights]), np.concatenate([-biases, biases])
    regressor = LinearRegression()
    regressor.coef_, regressor.intercept_ = weights, biases
    regressor.n_features_in_ = weights.shape[1]
    return regressor


def _with_last_step(estimator: Any, last: Any) -> Any:
    if not isinstance(estimator, Pipeline):
        return last
    name, own = estimator.steps[-1]
    return Pipeline([*estimator.steps[:-1], (name, _with_last_step(own, last))])


def _add_probabilities(model: Any, classes: int) -> None:
    from onnx import TensorProto, helper

    (scores,) = model.graph.output
    if classes > 2:
        model.graph.node.append(helper.make_node("Softmax", [scores.name], ["probabilities"]))
    else:
        model.graph.initializer.append(helper.make_tensor("certain", TensorProto.DOUBLE, [], [1]))
        model.graph.node.extend(
            [
                helper.make_node("Sigmoid", [scores.name], ["second_class"]),
                helper.make_node("Sub", ["certain", "second_class"], ["first_class"]),
                helper.make_node(
                    "Concat", ["first_class", "second_class"], ["probabilities"], axis=1
                ),
            ]
        )
    model.graph.output.append(
        helper.make_tensor_value_info("probabilities", TensorProto.DOUBLE, [1, classes])
    )
