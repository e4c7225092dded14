"""A member of a committee: a learner, the columns that it reads, and its adapted form."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from fdd_jax.learners.base import Learner
from fdd_jax.learners.evidence import Rule
from fdd_jax.model import Model
from fdd_jax.models.committee import OnColumns
from fdd_jax.problem import Problem
from fdd_jax.training.hooks import Hooks


@dataclass(frozen=True)
class Adapted:
    """A learner that looks at the target, and the rule that gives it its share of the weight.

    Attributes:
        last: Whether it takes its share after the others, which then cannot thin it out.
        gauges_shares: Whether its guesses tell how far the class shares moved. The farther, the less the
            other adapted members count.
    """

    name: str
    learner: Learner
    rule: Rule
    last: bool = False
    gauges_shares: bool = False


@dataclass(frozen=True)
class Member:
    """One of the anchor's learners, which must not look at the target.

    Attributes:
        name: What the output and the report call it.
        reads: Neighbouring keys of `Problem.parts`; None for whole rows. Without any, it sits out.
        weight: Its weight in the anchor, relative to the others'.
        affordable: Whether it can take a problem, narrowed to its columns.
    """

    name: str
    learner: Learner
    adapted: Adapted | None = None
    reads: tuple[str, ...] | None = None
    weight: float = 1.0
    affordable: Callable[[Problem], bool] = lambda problem: True

    def suits(self, problem: Problem) -> bool:
        columns = self.columns(problem)
        return columns.stop > columns.start and self.affordable(self.narrowed(problem))

    def columns(self, problem: Problem) -> slice:
        if self.reads is None:
            return slice(0, problem.source.shape[1])
        parts = [problem.parts[kind] for kind in self.reads if kind in problem.parts] or [slice(0, 0)]
        return slice(min(part.start for part in parts), max(part.stop for part in parts))

    def narrowed(self, problem: Problem) -> Problem:
        columns = self.columns(problem)
        if columns == slice(0, problem.source.shape[1]):
            return problem
        parts = {
            kind: slice(part.start - columns.start, part.stop - columns.start)
            for kind, part in problem.parts.items()
            if columns.start <= part.start < columns.stop
        }
        source, target = problem.source[:][:, columns], problem.target[:][:, columns]
        return replace(problem, source=source, target=target, parts=parts)

    def fit(self, learner: Learner, problem: Problem, hooks: Hooks) -> Model:
        """Fits a learner to its columns. The model, and those shown to the hooks, take whole rows."""
        narrowed, columns = self.narrowed(problem), self.columns(problem)
        if narrowed is problem:
            return learner.fit(problem, hooks)

        def widened(model: Model) -> Model:
            return replace(model, function=OnColumns(model.function, columns.start, columns.stop))

        shown = hooks._replace(
            begin=lambda model: hooks.begin(widened(model)),
            evaluate=lambda model: hooks.evaluate(widened(model)),
        )
        return widened(learner.fit(narrowed, shown))
