"""Who has what share of a committee's weight and why, and the model that follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fdd_jax.learners.evidence import Verdict
from fdd_jax.learners.views import View
from fdd_jax.model import Model
from fdd_jax.models.committee import CommitteeFunction
from fdd_jax.tasks import Task


@dataclass
class _Entry:
    """`voters` splits the entry's weight among models, by name."""

    weight: float
    reason: str
    voters: Mapping[str, float]
    view: View | None = None


@dataclass
class Tally:
    """`anchor` gives each of the anchor's models its part of the whole; the parts sum to 1."""

    anchor: dict[str, float]
    models: dict[str, Model]
    _entries: dict[str, _Entry] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for name, part in self.anchor.items():
            self._entries[name] = _Entry(part, "is in the anchor, which never sees the target", {name: 1})

    def seat(self, name: str, verdict: Verdict, view: View | None = None) -> None:
        """Takes a share from all before, for the model of that name, or for the anchor on a view."""
        for entry in self._entries.values():
            entry.weight *= 1 - verdict.share
        self._entries[name] = _Entry(*verdict, self.anchor if view else {name: 1}, view)

    @property
    def anchor_share(self) -> float:
        """The weight of the anchor's models, on any view."""
        return sum(entry.weight for name, entry in self._entries.items() if entry.view or name in self.anchor)

    def model(self, task: Task, width: int, first: str, sharpness: float) -> Model:
        """The models that have weight, and the one named `first` in any case, for its features."""
        ballots: dict[str, list[tuple[float, View]]] = {first: []}
        for name, entry in self._entries.items():
            for voter, part in entry.voters.items() if entry.weight or name == first else ():
                ballots.setdefault(voter, []).append(
                    (entry.weight * part, entry.view or View.unchanged(width))
                )
        variables = {
            name: {
                "model": self.models[name].variables,
                "weight": np.array([sharpness * weight for weight, _ in own], np.float32),
                "scale": np.stack([view.scale for _, view in own]),
                "offset": np.stack([view.offset for _, view in own]),
            }
            for name, own in ballots.items()
        }
        function = CommitteeFunction(task, tuple((name, self.models[name].function) for name in ballots))
        return Model(task, function, variables, self.models[first].notes | self._notes())

    def _notes(self) -> dict[str, Any]:
        members = [
            {"name": name, "weight": round(entry.weight, 4), "reason": entry.reason}
            for name, entry in self._entries.items()
        ]
        return {"members": members, "members_summary": self._sentence()}

    def _sentence(self) -> str:
        share = sum(self._entries[name].weight for name in self.anchor)
        clauses = [f"The anchor ({', '.join(self.anchor)}) has {share:.0%} of the vote"]
        for name, entry in self._entries.items():
            # A view that was not needed is no news.
            if name not in self.anchor and (entry.weight or not entry.view):
                weight = f"{entry.weight:.0%}" if entry.weight else "none"
                clauses.append(f"the {name} got {weight}, as it {entry.reason}")
        return "; ".join(clauses) + "."
