"""From `members`, and the kinds of columns in the data, to a committee."""

from collections.abc import Callable, Collection
from dataclasses import replace

from fdd_jax.config.schema import Config
from fdd_jax.errors import UserError
from fdd_jax.learners.base import Learner
from fdd_jax.learners.committee import Committee
from fdd_jax.learners.discriminant import DiscriminantLearner
from fdd_jax.learners.evidence import Bounded, Vouched
from fdd_jax.learners.linear import LinearLearner, RobustLinearLearner
from fdd_jax.learners.members import Adapted, Member
from fdd_jax.learners.names import NamesLearner, names_fit
from fdd_jax.learners.trees import BoostedTreesLearner, ExtraTreesLearner, suits_trees

COLUMNS = ("numbers", "categories")
NETWORK_SHARE = 1 / 8
SELF_TRAINED_SHARE = 1 / 2
LEAST_FALL_FOR_VALUES = 0.3


def committee_for(
    config: Config, parts: Collection[str], pixels: bool, network_for: Callable[[Config], Learner]
) -> Committee:
    if pixels:
        raise UserError(
            f"members={list(config.members)} needs fixed features. For images, set frozen=true with a "
            "pretrained backbone, or members=[network]."
        )
    # Words and embeddings fall into clusters that follow the classes. A table's columns often do not.
    regression = config.task == "regression"
    clustered = not (regression or set(parts) & set(COLUMNS))
    members = []
    if "network" in config.members:
        learner, adapted = network_for(config), None
        if config.adapts:
            share = NETWORK_SHARE / 2 if regression else NETWORK_SHARE
            adapted = Adapted("adapted network", learner, Vouched() if clustered else Bounded(share))
            learner = network_for(config.model_copy(update={"method": "source_only"}))
        members.append(Member("source-only network", learner, adapted))
    if "linear" in config.members:
        self_trained = Adapted("self-trained linear model", LinearLearner(True), Bounded(SELF_TRAINED_SHARE))
        linear: Learner = RobustLinearLearner() if regression else LinearLearner()
        members.append(Member("linear model", linear, self_trained if config.adapts and clustered else None))
    if "linear" in config.members and "embedding" in parts and not regression:
        members.append(_of_embeddings(config.adapts and clustered))
    if config.frozen and not regression:
        members.append(_of_names(config.adapts))
    if "trees" in config.members:
        trees: dict[str, Learner] = {
            "boosted trees": BoostedTreesLearner(),
            "extra trees": ExtraTreesLearner(config.seed),
        }
        if regression:
            trees = {
                "boosted trees": BoostedTreesLearner(100, loss="squared_error", learning_rate=0.1),
                "boosted medians": BoostedTreesLearner(150, loss="absolute_error", learning_rate=0.12),
                "extra trees": ExtraTreesLearner(config.seed, values=True),
            }
        members += [
            Member(name, learner, reads=COLUMNS, affordable=suits_trees) for name, learner in trees.items()
        ]
    committee = Committee(tuple(members), config.adapts, config.seed)
    # An average of values has no floor, so a poor member or view drags it further than it does probabilities.
    # Calibrating values would stretch them away from the median, and so bias them where they are skewed.
    return (
        replace(committee, merit=1, least_fall=LEAST_FALL_FOR_VALUES, view_share=0.25, calibrates=False)
        if regression
        else committee
    )


def _of_embeddings(adapts: bool) -> Member:
    name, rule = "self-trained discriminant", Bounded(SELF_TRAINED_SHARE)
    adapted = Adapted(name, DiscriminantLearner(True), rule, last=True, gauges_shares=True)
    return Member(
        "discriminant", DiscriminantLearner(), adapted if adapts else None, ("embedding",), weight=2
    )


def _of_names(adapts: bool) -> Member:
    adapted = Adapted(
        "self-trained reader of class names", NamesLearner(True), Bounded(SELF_TRAINED_SHARE), last=True
    )
    return Member(
        "reader of class names", NamesLearner(), adapted if adapts else None, weight=2, affordable=names_fit
    )
