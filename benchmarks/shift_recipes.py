"""What `shifts.py` can run: this package with any settings, and its peers."""

import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.validation import _num_samples

from fdd_jax import FDDClassifier, GapBoostClassifier
from fdd_jax.config.files import as_settings
from fdd_jax.runs.adapt import plan
from fdd_jax.training.hooks import Hooks
from fdd_jax.trust.picking import pick

SKADA = {"coral": "CORAL", "subspace": "SubspaceAlignment", "reweighting": "DiscriminatorReweight"}
PEERS = ("logistic", "boosted", "three", *SKADA)
ASKING = r"\b(random|picked)=(\d+)"


class Outcome(NamedTuple):
    """The target's probabilities, in the order of the sorted labels; the taught rows; facts to keep."""

    probabilities: np.ndarray
    taught: np.ndarray
    facts: dict[str, Any]


def predict(recipe, source, labels, target, ask, seed):
    """`ask(rows)` gives target labels, which only a recipe with `random=N` or `picked=N` may do."""
    asked = dict(re.findall(ASKING, recipe))
    name, taught = re.sub(ASKING, "", recipe).strip(), np.zeros(0, int)
    if "random" in asked:
        taught = np.random.default_rng(seed).permutation(_num_samples(target))[: int(asked["random"])]
    if name in (*PEERS, "gapboost"):
        return Outcome(_peer(name, source, labels, target, taught, ask(taught), seed), taught, {})
    # The estimator differs from `fdd adapt` in holding nothing out.
    settings = as_settings(["source_holdout=0.1", f"seed={seed}", *name.removeprefix("defaults").split()])
    if isinstance(source, list):
        job = _photographs(source, labels, target, settings)
        model = job.fit(Hooks()).model
        probabilities = model.predict(job.problem.target)[:, np.argsort(job.classes)]
        return Outcome(probabilities, taught, {"estimate": job.estimate(model), **model.notes})
    fitted, answers = FDDClassifier(settings=settings), None
    if "picked" in asked:
        predictor = fitted.fit(source, labels, target)._model
        rows = np.concatenate([outcome.rows for outcome in predictor.outcomes(target)])
        taught = pick(rows, fitted.predict_proba(target), int(asked["picked"]), seed)
    if asked:
        answers = np.full(_num_samples(target), None)
        answers[taught] = ask(taught)
    facts = fitted.fit(source, labels, target, answers)._model.model.notes
    return Outcome(
        fitted.predict_proba(target), taught, {"estimate": fitted.estimated_target_accuracy_, **facts}
    )


def _photographs(source, labels, target, settings):
    with tempfile.TemporaryDirectory() as folder:
        lists = {name: Path(folder, f"{name}.txt") for name in ("source", "target")}
        lists["source"].write_text(
            "".join(f"{path} {label}\n" for path, label in zip(source, labels, strict=True))
        )
        lists["target"].write_text("".join(f"{path}\n" for path in target))
        return plan(settings | {name: str(path) for name, path in lists.items()})


def _peer(name, source, labels, target, taught, answers, seed):
    source, target = plain_features(source, labels, target)
    if name == "gapboost":
        boosted = GapBoostClassifier(random_state=seed).fit(source, labels, target[taught], answers)
        return boosted.predict_proba(target)
    source = (sparse.vstack if sparse.issparse(source) else np.vstack)([source, target[taught]])
    labels = np.r_[labels, answers]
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
