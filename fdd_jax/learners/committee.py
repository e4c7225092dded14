"""A committee: an anchor that never sees the target, and adapted members of bounded influence."""

from dataclasses import dataclass, replace

import numpy as np

from fdd_jax.errors import UserError
from fdd_jax.learners import evidence
from fdd_jax.learners.evidence import Verdict
from fdd_jax.learners.members import Member
from fdd_jax.learners.samples import at_most
from fdd_jax.learners.sources import stand_in_trials
from fdd_jax.learners.tally import Tally
from fdd_jax.learners.views import instrument_views
from fdd_jax.model import Model, Unadapted
from fdd_jax.problem import SOURCE, Problem, split_source
from fdd_jax.training.hooks import NO_HOOKS, Hooks

_CHECKED_SHARE = 0.2
_JUDGED_ROWS = 4000
_TOO_WEAK = Verdict(0, "learned too little of the source")
_COLLAPSED = Verdict(0, "gave nearly every target item the same answer")


@dataclass(frozen=True)
class _Trial:
    """What source rows that the members did not train on say about them.

    Attributes:
        parts: Each passing member's part of the anchor.
        outputs: The anchor's, for those rows.
    """

    parts: dict[str, float]
    sharpness: float
    disagreement: float
    outputs: np.ndarray


@dataclass(frozen=True)
class Committee:
    """Fits its members, and weighs them without target labels.

    The members are tried on held-out source rows. Those that pass are refitted on all rows, and are the
    anchor. Then their adapted forms, and the anchor on other views of the target, each take a share of the
    weight from those before them.

    Attributes:
        members: The first one gives the features, and its training is what the hooks are shown.
        adapts: Whether to look at the target at all. If not, no member may have an adapted form.
        merit: A member's part of the anchor is divided by its loss on the held-out rows, to this power.
        least_fall: By how much a view must cut the members' disagreement before it counts at all.
        view_share: The most that a view can take of the weight.
        caution: How quickly calibration stops sharpening, as the members disagree more on the target.
        calibrates: Whether to multiply the votes by a factor that is fitted on the held-out rows.
    """

    members: tuple[Member, ...]
    adapts: bool = True
    seed: int = 0
    merit: float = 0.0
    least_fall: float = 0.0
    view_share: float = 0.3
    caution: float = 4.0
    calibrates: bool = True

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        members = [member for member in self.members if member.suits(problem)]
        if not members:
            raise UserError("No member of the committee suits this data. Add linear or network to members.")
        first, trial = members[0], self._try(members, problem, hooks)
        models = {
            member.name: member.fit(member.learner, with_all_rows(problem), aside(hooks, member.name))
            for member in members
            if member.name in trial.parts or (member is first and not member.adapted)
        }
        tally = Tally(trial.parts, models)
        for member in members:
            if member.name not in trial.parts:
                tally.seat(member.name, _TOO_WEAK)
        sharpness, measured = trial.sharpness, {"source_disagreement": trial.disagreement}
        # Without `adapts`, this look at the target only serves the estimate of its accuracy.
        judged = at_most(np.arange(len(problem.target)), _JUDGED_ROWS)
        target = np.asarray(problem.target[judged], np.float32)
        plain, unadapted = _anchor_votes(tally, problem, target), None
        measured["target_disagreement"] = on_target = evidence.disagreement(problem.task, [*plain.values()])
        if self.adapts:
            _adapt(tally, members, problem, hooks, target, plain, self)
            unadapted = Unadapted(judged, _pool(plain, tally.anchor))
            # The trial measured the anchor alone, and on rows where its members may have agreed far better.
            likeness = min(1, (trial.disagreement + 1e-3) / (on_target + 1e-3))
            sharpness **= tally.anchor_share * (likeness**self.caution if sharpness > 1 else 1)
        model = tally.model(problem.task, problem.source.shape[1], (first.adapted or first).name, sharpness)
        held_out_outputs = trial.outputs if len(problem.held_out) else None
        return replace(
            model, notes=model.notes | measured, held_out_outputs=held_out_outputs, unadapted=unadapted
        )

    def _try(self, members: list[Member], problem: Problem, hooks: Hooks) -> _Trial:
        task, trial = problem.task, problem
        if not len(problem.held_out):
            kept, held = split_source(task.strata(problem.labels[problem.train]), _CHECKED_SHARE, self.seed)
            trial = replace(problem, train=problem.train[kept], held_out=problem.train[held])
        votes, labels = {}, trial.labels[trial.held_out]
        for member in members:
            is_shown = member is members[0] and not member.adapted
            model = member.fit(
                member.learner, trial, hooks if is_shown else aside(hooks, f"{member.name}, trial")
            )
            votes[member.name] = task.vote(model.outputs(trial.source, trial.held_out, SOURCE))
        weak = evidence.unskilled(task, votes, labels)
        passed = [member for member in members if member.name not in weak]
        losses, elsewhere = _relative_losses(trial, votes), _on_stand_ins(passed, problem, hooks)
        weights = {m.name: m.weight * losses[m.name] ** -self.merit * elsewhere[m.name] for m in passed}
        parts = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        pooled = _pool(votes, parts)
        sharpness = evidence.sharpness(task, pooled, labels) if self.calibrates else 1.0
        return _Trial(
            parts, sharpness, evidence.disagreement(task, [votes[name] for name in parts]), sharpness * pooled
        )


def _adapt(
    tally: Tally,
    members: list[Member],
    problem: Problem,
    hooks: Hooks,
    target: np.ndarray,
    plain: dict[str, np.ndarray],
    committee: Committee,
) -> None:
    """Seats the adapted members and the views. `plain` holds the anchor's votes on the `target` rows."""
    task, anchor = problem.task, _pool(plain, tally.anchor)
    by_rank = sorted(members, key=lambda each: not (each.adapted and each.adapted.last))
    verdicts, gauges = {}, {}
    for member in reversed(by_rank):
        adapted, passed, is_shown = member.adapted, member.name in tally.anchor, member is members[0]
        if not (adapted and (passed or is_shown)):
            continue
        # The one that is shown leaves the held-out rows alone, so that its scores on them are honest.
        arguments = (problem, hooks) if is_shown else (with_all_rows(problem), aside(hooks, adapted.name))
        tally.models[adapted.name] = model = member.fit(adapted.learner, *arguments)
        votes = task.vote(model.outputs(target))
        if not passed:
            verdict = _TOO_WEAK
        elif evidence.has_collapsed(task, anchor, votes):
            verdict = _COLLAPSED
        else:
            verdict = adapted.rule(
                member.narrowed(problem), target[:, member.columns(problem)], anchor, votes
            )
            if adapted.gauges_shares:
                gauges[adapted.name] = evidence.moved_shares(problem, votes)
        verdicts[adapted.name] = verdict
    moved = max(gauges.values(), default=0)
    for name, verdict in verdicts.items():
        tally.seat(name, verdict if name in gauges else evidence.under_moved_shares(verdict, moved))
    for name, view in instrument_views(problem).items():
        viewed = [*_anchor_votes(tally, problem, view(target)).values()]
        limits = committee.view_share, committee.least_fall
        tally.seat(name, evidence.weigh_view(task, [*plain.values()], viewed, *limits), view)


def _anchor_votes(tally: Tally, problem: Problem, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {name: problem.task.vote(tally.models[name].outputs(rows)) for name in tally.anchor}


def _on_stand_ins(members: list[Member], problem: Problem, hooks: Hooks) -> dict[str, float]:
    """A factor for each member's weight, from how it does on whole sources that it did not train on."""
    found = []
    for number, trial in enumerate(stand_in_trials(problem) if members[1:] else (), 1):
        models = {
            m.name: m.fit(m.learner, trial, aside(hooks, f"{m.name}, stand-in {number}")) for m in members
        }
        outputs = {
            name: model.outputs(trial.source, trial.held_out, SOURCE) for name, model in models.items()
        }
        found.append(_relative_losses(trial, {name: trial.task.vote(each) for name, each in outputs.items()}))
    return {
        member.name: evidence.carrying_over([losses[member.name] for losses in found]) for member in members
    }


def _relative_losses(trial: Problem, votes: dict[str, np.ndarray]) -> dict[str, float]:
    weights = None if trial.weights is None else trial.weights[trial.held_out]
    return evidence.relative_losses(trial.task, votes, trial.labels[trial.held_out], weights)


def _pool(votes: dict[str, np.ndarray], parts: dict[str, float]) -> np.ndarray:
    return np.sum([part * votes[name] for name, part in parts.items()], axis=0)


def with_all_rows(problem: Problem) -> Problem:
    """On a small source, which rows were held out would otherwise move the result by points."""
    rows = np.union1d(problem.train, problem.held_out).astype(np.int32)
    return replace(problem, train=rows, held_out=problem.held_out[:0])


def aside(hooks: Hooks, name: str) -> Hooks:
    """For a fit that can resume and shows its progress, but is neither scored nor logged."""
    return Hooks(
        checkpoints=hooks.checkpoints and hooks.checkpoints.within(name),
        checkpoint_every=hooks.checkpoint_every,
        progress=hooks.progress and name,
    )
