import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fdd_jax import FDDClassifier


@pytest.fixture
def data(blobs):
    return *blobs(150, 0), *blobs(90, 1, shift=0.5)


@pytest.mark.parametrize(
    "names", [[-1, 1, 10], ["007", "b", "a"], [True, False, False]], ids=["int", "str", "bool"]
)
def test_predictions_come_in_the_users_labels_and_survive_pickling(data, names):
    x, y, target, truth = data
    names = np.array(names)
    model = clone(FDDClassifier(steps=100)).fit(x, names[y], X_target=target)
    assert model.predict(target).dtype == names.dtype
    assert model.score(target, names[truth]) > 0.95
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(target), model.predict_proba(target)
    )
    assert model.transform(target).shape == (90, len(model.get_feature_names_out()))


def test_frames_and_sparse_matrices_give_what_arrays_give(data):
    x, y, target, _ = data
    expected = FDDClassifier(steps=100).fit(x, y, X_target=target).predict_proba(target)
    frame, reordered = (
        pd.DataFrame(x, columns=list("abcde")),
        pd.DataFrame(target, columns=list("abcde")).iloc[:, ::-1],
    )
    for source, other in ((frame, reordered), (sparse.csr_array(x), sparse.coo_matrix(target))):
        model = FDDClassifier(steps=100).fit(source, y, X_target=other)
        np.testing.assert_allclose(model.predict_proba(other), expected, atol=1e-4)


def test_a_pipeline_transforms_and_routes_the_target(data):
    x, y, target, _ = data
    scaler = StandardScaler().fit(x)
    direct = FDDClassifier(steps=100).fit(scaler.transform(x), y, X_target=scaler.transform(target))
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), FDDClassifier(steps=100), transform_input=["X_target"])
        pipeline.fit(x, y, X_target=target)
    assert pipeline[-1].config_.adapts
    np.testing.assert_allclose(
        pipeline.predict_proba(target), direct.predict_proba(scaler.transform(target)), atol=1e-4
    )


def test_with_no_target_it_trains_on_the_source_alone(data):
    x, y, target, truth = data
    model = FDDClassifier(steps=100).fit(x, y)
    assert model.config_.method == "source_only" and model.score(target, truth) > 0.95


def test_texts_and_labels_with_gaps():
    texts = [f"{word} film, seen on day {day}" for day in range(30) for word in ("great", "awful")]
    y = pd.Series([None, "Bad", *["good", "bad"] * 29], dtype="string")
    model = FDDClassifier(steps=100, settings={"text_encoder": "none"}).fit(
        texts, y, X_target=pd.Series(texts)
    )
    assert model.classes_.tolist() == ["bad", "good"]
    assert model.predict(["a great film", "an awful film"]).tolist() == ["good", "bad"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y: (x.assign(label=y), y), "'label' of X is a copy of the label"),
        (lambda x, y: (x, y - 1), "minus_one"),
        (lambda x, y: (x, np.column_stack([y > 0, y > 1])), "several labels"),
        (lambda x, y: ([x, x], [y, y]), "list of domains"),
        (lambda x, y: (iter([x]), y), "loader"),
    ],
)
def test_doubtful_inputs_are_refused(data, change, message):
    with pytest.raises(ValueError, match=message):
        FDDClassifier(steps=100).fit(*change(pd.DataFrame(data[0], columns=list("abcde")), data[1]))
