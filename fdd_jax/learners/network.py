"""One network, trained through the one step."""

from dataclasses import dataclass
from typing import Any, Literal

from fdd_jax.compiled import bounded_programs
from fdd_jax.learners.centres import domain_centres
from fdd_jax.model import Model
from fdd_jax.models.pretrained import load_backbone
from fdd_jax.problem import Problem
from fdd_jax.training.hooks import NO_HOOKS, Hooks
from fdd_jax.training.loop import Trainer
from fdd_jax.training.recipe import Recipe
from fdd_jax.training.state import TrainState


@dataclass(frozen=True)
class NetworkLearner:
    """Trains a recipe, or resumes it from the hooks' checkpoints.

    Attributes:
        pretrained: The name of the weights that the backbone starts from.
        centring: What to subtract from fixed features: each domain's `mean`, or only the gap in `style`,
            which is the part that unlike class shares do not explain.
    """

    recipe: Recipe
    seed: int = 0
    pretrained: str | None = None
    centring: Literal["mean", "style"] | None = None
    device_data_mb: float = 1024

    @bounded_programs()
    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        trainer = Trainer(self.recipe, problem, self.seed, self.device_data_mb)
        first = self._prepared(trainer.initial_state(), problem)
        hooks.begin(trainer.model(first))
        return trainer.run(hooks.checkpoints.newest(first) if hooks.checkpoints else first, hooks)

    def _prepared(self, state: TrainState, problem: Problem) -> TrainState:
        variables: dict[str, Any] = state.variables
        if self.pretrained:
            weights = load_backbone(self.pretrained).variables or {}
            variables |= {
                name: variables[name] | {"backbone": tree} for name, tree in weights.items() if tree
            }
        if self.centring:
            centres = domain_centres(
                problem, self.recipe.network.layers.unit_length, self.centring == "style"
            )
            variables["centres"] = {"by_domain": centres}
        return state._replace(params=variables.pop("params"), collections=variables)
