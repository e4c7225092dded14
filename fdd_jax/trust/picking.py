"""Which target items are most worth labelling: doubtful ones, from all over the target."""

import numpy as np

# Sure items keep a chance, since a shifted model's worst mistakes are among them.
_LEAST_DOUBT = 0.05


def pick(features: np.ndarray, probabilities: np.ndarray, count: int, seed: int = 0) -> np.ndarray:
    """Draws `count` distinct rows, in a random order.

    A row's chance depends on its confidence alone, which lets `estimate.narrowed` undo the preference. Rows
    that are alike are lined up together and drawn at even steps (Madow 1949), so few picks resemble another.

    Args:
        features: Shape (rows, features).
        probabilities: Shape (rows, classes).
    """
    random = np.random.default_rng(seed)
    if count >= len(features):
        return random.permutation(len(features))
    chances = inclusion_chances(interest(probabilities.max(axis=1)), count)
    guesses = probabilities.argmax(axis=1)
    classes = (np.flatnonzero(guesses == guess) for guess in np.unique(guesses))
    order = np.concatenate([_lined_up(features, rows, chances) for rows in classes])
    steps = np.searchsorted(np.cumsum(chances[order]), random.random() + np.arange(count))
    return random.permutation(order[np.minimum(steps, len(order) - 1)])


def interest(confidence: np.ndarray) -> np.ndarray:
    """What a row's chance of being picked is in proportion to."""
    return _LEAST_DOUBT + 1 - confidence


def inclusion_chances(sizes: np.ndarray, count: int) -> np.ndarray:
    """Chances that sum to `count`, in proportion to `sizes` as far as none passes 1."""
    chances = sizes * count / sizes.sum()
    while chances.max() > 1:
        certain = chances >= 1
        chances = np.where(certain, 1, sizes * (count - certain.sum()) / sizes[~certain].sum())
    return chances


def _lined_up(features: np.ndarray, rows: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Halves the rows along their widest direction, until each part expects at most one pick."""
    from sklearn.utils.extmath import randomized_svd

    if chances[rows].sum() <= 1:
        return rows
    centred = features[rows] - features[rows].mean(axis=0)
    position = randomized_svd(centred, 1, n_iter=2, random_state=0)[0][:, 0]
    halves = np.array_split(rows[np.argsort(position, kind="stable")], 2)
    return np.concatenate([_lined_up(features, half, chances) for half in halves])
