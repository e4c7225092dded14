"""Writes what the docs take from the code: api.md, and the table of methods. `make docs` runs it."""

import re
from pathlib import Path

import griffe
import griffe2md

from fdd_jax.config import Config
from fdd_jax.config.objective import own_arguments
from fdd_jax.objectives.registry import METHODS

DOCS = Path(__file__).parent
# The public name of each object, and where it is defined.
PUBLIC = {
    "fdd_jax.FDDClassifier": "classifier.FDDClassifier",
    "fdd_jax.FDDRegressor": "regressor.FDDRegressor",
    "fdd_jax.estimator.FDDEstimator": "estimator.FDDEstimator",
    "fdd_jax.GapBoostClassifier": "boosting.classifier.GapBoostClassifier",
    "fdd_jax.losses": "losses",
    "fdd_jax.divergences": "divergences",
    "fdd_jax.load_config": "config.files.load_config",
    "fdd_jax.train": "runs.train.train",
    "fdd_jax.load": "runs.saved_model.load",
    "fdd_jax.predictor.Predictor": "predictor.Predictor",
    "fdd_jax.objectives.base.Objective": "objectives.base.Objective",
    "fdd_jax.objectives.base.Outputs": "objectives.base.Outputs",
    "fdd_jax.UserError": "errors.UserError",
}
STYLE = {
    "heading_level": 2,
    "show_root_heading": False,
    "show_root_members_full_path": False,
    "show_object_full_path": False,
    "show_if_no_docstring": False,
    "inherited_members": False,
    "members_order": "source",
    "summary": False,
    "show_bases": False,
    "filters": ["!^_"],
}


def public_objects():
    options = {"warnings": False, "returns_multiple_items": False, "returns_named_value": False}
    package = griffe.load(
        "fdd_jax", search_paths=[DOCS.parent], docstring_parser="google", docstring_options=options
    )
    return {name: package[path] for name, path in PUBLIC.items()}


def modules():
    return sorted({each.module.path for each in public_objects().values()})


def reference():
    parts = [
        "# API reference",
        "`make docs` writes this page from the docstrings. See also [Theory](theory.md).",
    ]
    for name, each in public_objects().items():
        text = griffe2md.render_object_docs(each, STYLE | {"heading_level": 3}, format_md=True)
        # Types would link to anchors that this one page does not have.
        parts += [f"## `{name}`", re.sub(r"\[(?:\w+\[(\w+)\]|([^][]+))\]\(#[^)]*\)", r"\1\2", text).strip()]
    return "\n\n".join(parts) + "\n"


def method_table():
    rows = ["| `method` | What it is | Its own settings |", "|---|---|---|"]
    for name, method in METHODS.items():
        own = [
            f"`{key}`" if key in Config.model_fields else f"`arguments.{key}` ({parameter.default})"
            for key, parameter in own_arguments(name).items()
        ]
        rows.append(f"| `{name}` | {method.summary} | {', '.join(own)} |")
    return "\n".join(rows)


def pages():
    methods = (DOCS / "methods.md").read_text("utf-8")
    table = re.sub(r"(?s)(<!-- methods -->\n).*?(<!-- end -->)", rf"\1{method_table()}\n\2", methods)
    return {DOCS / "api.md": reference(), DOCS / "methods.md": table}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
