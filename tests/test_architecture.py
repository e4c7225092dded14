"""Imports point one way, as docs/architecture.md says."""

import ast
from pathlib import Path

import pytest

import fdd_jax

PACKAGE = Path(fdd_jax.__file__).parent
# A module may import from its own entry and from earlier rows. The longest entry that fits it is its own.
LAYERS = [
    "errors paths divergences datasets.names objectives.registry",
    "files plugins losses devices compiled augment",
    "tasks",
    "problem",
    "inference data",
    "model datasets models boosting",
    "data.sources theory trust models.committee models.ranges",
    "encoders objectives data.estimator_inputs data.answers",
    "training shift boosting.classifier",
    "learners",
    "config evaluation",
    "domains predictor runs.migration",
    "fitting runs.folder",
    "runs.sample",
    "report",
    "runs estimator",
    "classifier regressor",
    "experiments",
    "cli",
]
DEPTHS = {entry: depth for depth, row in enumerate(LAYERS) for entry in row.split()}


def entry_of(module):
    fitting = [entry for entry in DEPTHS if f"{module}.".startswith(f"{entry}.")]
    assert fitting, f"{module} has no place in LAYERS"
    return max(fitting, key=len)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_one_way():
    wrong = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = entry_of(".".join(path.relative_to(PACKAGE).with_suffix("").parts))
        ours = [name for name in imports(path) if name.startswith("fdd_jax.") and "__version__" not in name]
        for name in ours:
            other = entry_of(name.removeprefix("fdd_jax."))
            if other != own and DEPTHS[other] >= DEPTHS[own]:
                wrong.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert sorted(wrong) == []


@pytest.mark.parametrize("module", ["divergences", "losses"])
def test_the_pure_functions_need_only_jax_and_chex(module):
    roots = {name.partition(".")[0] for name in imports(PACKAGE / f"{module}.py")}
    assert roots <= {"collections", "typing", "jax", "chex", "fdd_jax"}
