"""A few items that stand for what only one domain has."""

import numpy as np

COUNT = 4
# The critic's log-odds beyond which the other domain has few such items: about nine to one.
_LEAST_SCORE = 2.2


def typical_rows(components: np.ndarray, scores: np.ndarray) -> list[int]:
    """Of the rows that the critic is sure of, those nearest to the centres of their largest clusters."""
    from sklearn.cluster import KMeans

    sure = np.flatnonzero(scores > _LEAST_SCORE)
    sure = sure[np.unique(components[sure], axis=0, return_index=True)[1]]
    if len(sure) <= COUNT:
        return sure.tolist()
    clusters = KMeans(COUNT, n_init=1, random_state=0)
    nearest = clusters.fit_transform(components[sure]).argmin(axis=0)
    return sure[nearest[np.argsort(-np.bincount(clusters.labels_, minlength=COUNT))]].tolist()
