"""What `shifts.py` can run: this package with any settings, and its peers. None is given the truth."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fdd_jax import FDDClassifier
from fdd_jax.config.files import as_settings
from fdd_jax.runs.adapt import plan
from fdd_jax.training.hooks import Hooks

SKADA = {"coral": "CORAL", "subspace": "SubspaceAlignment", "reweighting": "DiscriminatorReweight"}
PEERS = ("logistic", "boosted", "three", *SKADA)


def predict(recipe, source, labels, target, seed):
    """The target's probabilities, in the order of the sorted labels, and the committee's members, if any."""
    if recipe in PEERS:
        return _peer(recipe, source, labels, target, seed), []
    # The estimator differs from `fdd adapt` in holding nothing out.
    settings = as_settings(["source_holdout=0.1", f"seed={seed}", *recipe.removeprefix("defaults").split()])
    if not isinstance(source, list):
        fitted = FDDClassifier(settings=settings).fit(source, labels, X_target=target)
        return fitted.predict_proba(target), fitted.members_
    job = _photographs(source, labels, target, settings)
    model = job.fit(Hooks()).model
    return model.predict(job.problem.target)[:, np.argsort(job.classes)], model.notes.get("members", [])


def _photographs(source, labels, target, settings):
    with tempfile.TemporaryDirectory() as folder:
        lists = {name: Path(folder, f"{name}.txt") for name in ("source", "target")}
        lists["source"].write_text(
            "".join(f"{path} {label}\n" for path, label in zip(source, labels, strict=True))
        )
        lists["target"].write_text("".join(f"{path}\n" for path in target))
        return plan(settings | {name: str(path) for name, path in lists.items()})


def _peer(name, source, labels, target, seed):
    source, target = plain_features(source, labels, target)
    logistic = LogisticRegression(alpha=0.1 if sparse.issparse(source) else 1, max_iter=1000)
    if name != "logistic" and sparse.issparse(source):
        common = np.argsort(-(source != 0).sum(axis=0).A1)[:2000]
        source, target = source[:, common].toarray(), target[:, common].toarray()
    if name in SKADA:
        import skada

        domains = np.repeat([1, -1], [len(source), len(target)])
        masked = np.r_[np.unique(labels, return_inverse=True)[1], np.full(len(target), -1)]
        if name == "reweighting":
            model = skada.DiscriminatorReweight(logistic.set_fit_request(sample_weight=True))
        else:
            model = getattr(skada, SKADA[name])(logistic)
        return model.fit(np.r_[source, target], masked, sample_domain=domains).predict_proba(target)
    learners = {
        "logistic": logistic,
        "boosted": HistGradientBoostingClassifier(random_state=seed),
        "extra": ExtraTreesClassifier(min_samples_leaf=2, random_state=seed),
    }
    model = VotingClassifier([*learners.items()], voting="soft") if name == "three" else learners[name]
    return model.fit(source, labels).predict_proba(target)


def plain_features(source, labels, target):
    """Standardised numbers, one-hot categories, tf-idf for words, and the default backbone for images."""
    if isinstance(source, list):
        problem = _photographs(source, labels, target, {}).problem
        source, target = problem.source[:], problem.target[:]
    encoder = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    if sparse.issparse(source):
        encoder = TfidfTransformer()
    elif isinstance(source, np.ndarray):
        source, target = (_flat(rows, source.shape[1:3]) for rows in (source, target))
    elif source.shape[1] == 1:
        encoder, source, target = (
            TfidfVectorizer(sublinear_tf=True, min_df=2),
            source.iloc[:, 0],
            target.iloc[:, 0],
        )
    else:
        numbers = source.select_dtypes("number").columns
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        encoder = ColumnTransformer([("numbers", encoder, numbers)], remainder=one_hot)
    return encoder.fit_transform(source), encoder.transform(target)


def _flat(rows, sides):
    if rows.ndim == 2:
        return rows
    from PIL import Image

    return np.array([np.ravel(Image.fromarray(image[..., 0]).resize(sides)) for image in rows], np.float32)
