"""scikit-learn's estimators as networks, against their own predictions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, RobustScaler, StandardScaler
from sklearn.svm import LinearSVC

import provenn as pn

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {"income": RANDOM.uniform(10, 90, 60), "net debt": RANDOM.uniform(0, 9, 60), "sex": [0, 1] * 30}
)
GRANTED = np.where(ROWS["income"] > 10 * ROWS["net debt"], "yes", "no")
GRADES = RANDOM.integers(1, 4, 60)
SMALL = {"hidden_layer_sizes": (4,), "max_iter": 5, "random_state": 0}


def some_scaled():
    return make_column_transformer(
        (RobustScaler(), ["net debt", "income"]), remainder="passthrough"
    )


@pytest.mark.parametrize(
    ("steps", "target", "method"),
    [
        ([StandardScaler(), MLPClassifier(**SMALL)], GRANTED, "predict_proba"),
        ([some_scaled(), MLPClassifier(activation="tanh", **SMALL)], GRADES, "predict_proba"),
        ([MinMaxScaler(), MLPRegressor(**SMALL)], np.c_[GRADES, ROWS["income"]], "predict"),
        ([some_scaled(), LogisticRegression()], GRANTED, "predict_proba"),
        ([LogisticRegression()], GRADES, "predict_proba"),
        ([StandardScaler(), LinearSVC()], GRADES, "decision_function"),
        ([RidgeClassifier()], GRANTED, "decision_function"),
        ([Ridge()], GRADES, "predict"),
    ],
)
def test_the_outputs_are_the_estimators_own(steps, target, method):
    model = (make_pipeline(*steps) if len(steps) > 1 else steps[0]).fit(ROWS, target)
    row, expected = ROWS.iloc[7], np.ravel(getattr(model, method)(ROWS.iloc[[7]]))
    ranges = pn.output_range(model, pn.Specification(row, row), quiet=True).ranges
    assert [each.upper for each in ranges[-len(expected) :]] == pytest.approx(expected, abs=1e-10)


def test_a_classifier_is_asked_about_by_name():
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(ROWS, GRANTED)
    network = pickle.loads(pickle.dumps(pn.Network(model)))
    assert pn.monotone(
        network, (ROWS.min().values, ROWS.max().values), "income", "net debt", timeout=60
    )
    result = pn.fair(model, ROWS, "sex", quiet=True)
    pair = pd.DataFrame(result.counterexample.inputs, columns=ROWS.columns)
    first, second = model.predict(pair)
    assert first != second and list(pair["sex"]) == [0, 1]
    assert f"Class {first} became {second}" in result.to_html()
    assert "class yes became no" in repr(pn.radius(network, [80, 1, 0], quiet=True))
    with pytest.raises(pn.InputError, match="model's order"):
        pn.fair(model, ROWS[["sex", "income", "net debt"]], "sex")


def test_an_export_that_is_not_the_estimator_is_refused():
    model = Ridge().fit(ROWS, GRADES)
    model.predict = lambda rows: np.minimum(Ridge.predict(model, rows), 0)
    with pytest.raises(pn.InputError, match=r"in its export, and .* in the estimator"):
        pn.Network(model)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RandomForestClassifier(2).fit(ROWS, GRADES), "RandomForestClassifier, and trees"),
        (lambda: make_pipeline(OneHotEncoder(), Ridge()).fit(ROWS, GRADES), "has a OneHotEncoder"),
        (lambda: StandardScaler().fit(ROWS), "neither a classifier nor a regressor"),
        (Ridge, "not fitted"),
        (lambda: Ridge().fit(ROWS, np.c_[GRADES, GRADES]), "give a tolerance"),
    ],
)
def test_what_cannot_be_verified_is_refused_by_name(make, message):
    with pytest.raises(pn.InputError, match=message):
        pn.fair(make(), ROWS, "sex")
