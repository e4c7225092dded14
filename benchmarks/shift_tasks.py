"""The tasks of `shifts.py`, in suites. Each is read only when it is run."""

import json
from collections.abc import Callable
from functools import cache, partial
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

# The source's two groups, then the target's common and rare one.
NEWSGROUPS = [
    (11, 19, 10, 18),
    (14, 4, 12, 5),
    (8, 13, 9, 15),
    (17, 15, 19, 14),
    (4, 8, 5, 9),
    (20, 2, 19, 3),
]


class Data(NamedTuple):
    """The domains are frames, arrays, sparse matrices, or lists of image files."""

    source: Any
    labels: np.ndarray
    target: Any
    truth: np.ndarray


class Task(NamedTuple):
    name: str
    data_set: str
    read: Callable[[], Data]


def listed(kind, root):
    folder = root / "shifts" / kind
    return [
        Task(task["name"], Path(task["file"]).stem, partial(_domains, folder / task["file"], task))
        for task in json.loads((folder / "tasks.json").read_text())
        if task["kind"] == "classification"
    ]


def newsgroups(root):
    return [Task("_".join(map(str, groups)), "newsgroups", partial(_posts, groups)) for groups in NEWSGROUPS]


def surf(root):
    paths = sorted((root / "office_caltech_surf").iterdir())
    return [
        Task(f"{a.name[0]}_{b.name[0]}".lower(), "surf", partial(_arrays, a, b))
        for a, b in permutations(paths, 2)
    ]


def digits(root):
    return [Task("mnist5k_optdigits", "digits", partial(_arrays, "mnist5k", "optdigits"))]


def photographs(root):
    office, styles = root / "office31", root / "shifts/styles"
    pairs = [
        (office / "amazon", office / "webcam"),
        (office / "dslr", office / "amazon"),
        (styles / "photo", styles / "cartoon"),
    ]
    return [Task(f"{a.name}_{b.name}", a.parent.name, partial(_images, a, b)) for a, b in pairs]


SUITES = {
    "tables": partial(listed, "tables"),
    "text": partial(listed, "text"),
    **{suite.__name__: suite for suite in (newsgroups, surf, digits, photographs)},
}


def _domains(path, task):
    import pandas as pd

    table = pd.read_parquet(path)
    source, target = (table[table.domain.isin(names)] for names in (task["source"], [task["target"]]))
    return Data(
        *(
            part
            for rows in (source, target)
            for part in (rows.drop(columns=["domain", "label"]), rows.label.to_numpy(str))
        )
    )


@cache
def _newsgroups():
    from fdd_jax.datasets.newsgroups import load_newsgroups

    return load_newsgroups()


def _posts(groups):
    """Word counts of the posts' bodies, with the target cut to 10:1."""
    from sklearn.feature_extraction.text import CountVectorizer

    posts = _newsgroups()
    first, second, common, rare = (np.flatnonzero(posts.groups == group) for group in groups)
    source, target = np.r_[first, second], np.r_[common, rare[::10]]
    counts = CountVectorizer(min_df=2).fit_transform(
        posts.texts[row].partition("\n\n")[2] for row in np.r_[source, target]
    )
    return Data(counts[: len(source)], np.isin(source, second), counts[len(source) :], np.isin(target, rare))


def _arrays(*names):
    from fdd_jax.data.dataset import ReadOptions
    from fdd_jax.data.sources import read_data

    domains = (read_data(str(name), ReadOptions()) for name in names)
    return Data(*(part for data in domains for part in (data.content, data.labels.astype(int))))


def _images(*folders):
    domains = (
        sorted(path for path in folder.rglob("*") if path.suffix in (".jpg", ".png")) for folder in folders
    )
    return Data(
        *(part for paths in domains for part in (paths, np.array([path.parent.name for path in paths])))
    )
