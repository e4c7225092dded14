"""One function per command. Each imports what it needs, so that help and config errors come at once."""

import hashlib
import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fdd_jax.cli import process
from fdd_jax.errors import UserError

if TYPE_CHECKING:
    from fdd_jax.config import Config
    from fdd_jax.config.typed import Typed
    from fdd_jax.runs.adapt import Results

_RESULT_LINES = {
    "source_accuracy": "Held-out source accuracy: {:.2%}",
    "estimated_target_accuracy": (
        "Estimated target accuracy: {0[value]:.0%} (likely between {0[low]:.0%} and {0[high]:.0%})"
    ),
    "target_accuracy": "Target accuracy: {:.2%}",
    "target_balanced_accuracy": "Target accuracy, balanced: {:.2%}",
    "oracle_target_accuracy": "Oracle (best evaluation, picked by target labels): {:.2%}",
    "baseline_target_accuracy": "Target accuracy without adaptation: {:.2%}",
    "source_mae": "Held-out source mean absolute error: {:.4g}",
    "target_mae": "Target mean absolute error: {:.4g}",
    "target_r2": "Target R²: {:.3f}",
    "target_coverage": "Target labels inside their 90% range: {:.2%}",
    "baseline_target_mae": "Target mean absolute error without adaptation: {:.4g}",
}


def run_train(arguments: Namespace) -> None:
    from fdd_jax.config import load_config, to_yaml
    from fdd_jax.config.files import as_settings

    config = load_config(arguments.config, arguments.settings)
    typed = _before_jax(config, as_settings(arguments.settings), arguments.try_eta)
    if arguments.coordinator and None in (arguments.processes, arguments.process_id):
        raise UserError("--coordinator needs --processes and --process-id.")
    if arguments.distributed or arguments.coordinator:
        if arguments.try_eta:
            raise UserError("--try-eta runs on one host. Choose eta there, then set it with eta=VALUE.")
        process.join_processes(arguments.coordinator, arguments.processes, arguments.process_id)
    from fdd_jax.runs.adapt import train_command

    digest = hashlib.sha256(f"{to_yaml(config)}{arguments.try_eta or ''}".encode()).hexdigest()[:8]
    workdir = arguments.workdir or Path("runs") / f"{Path(arguments.config).stem}-{digest}"
    _print_results(train_command(config, typed, workdir, arguments.try_eta), workdir)


def run_adapt(arguments: Namespace) -> None:
    settings, typed = _data_settings(arguments, arguments.try_eta)
    from fdd_jax.runs.adapt import adapt_command, dry_run

    if arguments.dry_run:
        for line in dry_run(settings, typed):
            print(line, flush=True)
        return
    _print_results(adapt_command(settings, typed, arguments.workdir, arguments.try_eta), arguments.workdir)


def run_eval(arguments: Namespace) -> None:
    from fdd_jax.runs.use import evaluate
    from fdd_jax.tasks import Errors

    name, classes, score, caveat = evaluate(arguments.run, arguments.data, _reading(arguments))
    if isinstance(score, Errors):
        r2 = "" if score.r2 is None else f" (R²: {score.r2:.3f})"
        print(f"Mean absolute error on {name}: {score.headline}{r2}")
        print(f"Labels inside their 90% range: {score.coverage:.2%}")
    else:
        width = max(len("class"), *map(len, classes))
        print(f"{'class':<{width}}  {'items' if score.counts.dtype.kind == 'i' else 'weight':>7}  accuracy")
        for label, count, correct in zip(classes, score.counts, score.correct, strict=True):
            print(f"{label:<{width}}  {count:>7.7g}  {f'{correct / count:.2%}' if count else '-':>8}")
        print(f"Accuracy on {name}: {score.accuracy:.2%} (balanced: {score.balanced_accuracy:.2%})")
    if caveat:
        print(caveat)


def run_predict(arguments: Namespace) -> None:
    from fdd_jax.runs.use import predict

    count = predict(
        arguments.run,
        arguments.data,
        arguments.out,
        arguments.probabilities,
        arguments.overwrite,
        _reading(arguments),
    )
    print(f"Wrote {count:,} predictions to {arguments.out}")


def run_sample(arguments: Namespace) -> None:
    from fdd_jax.runs.sheet import write_sheet

    waiting, known = write_sheet(
        arguments.run, arguments.data, arguments.count, arguments.out, arguments.overwrite
    )
    earlier = f", before the {known:,} that have labels" if known else ""
    print(f"Wrote {waiting:,} items to {arguments.out}{earlier}. Fill in the label column, from the top.")
    print("Then run fdd adapt again with a new --workdir, and give the sheet as --target-labels.")


def run_export(arguments: Namespace) -> None:
    from fdd_jax.runs.export import export

    export(arguments.run, arguments.out, arguments.overwrite)
    print(f"Wrote {arguments.out}")


def run_report(arguments: Namespace) -> None:
    from fdd_jax.runs.use import report

    print(f"Wrote {report(arguments.run)}")


def run_shift(arguments: Namespace) -> None:
    settings, typed = _data_settings(arguments)
    from fdd_jax.runs.adapt import shift_between
    from fdd_jax.shift.summary import summarise

    shift = shift_between(settings, typed)
    print(json.dumps(shift.to_json(), indent=2) if arguments.json else summarise(shift))


def run_reproduce(arguments: Namespace) -> None:
    if arguments.name == "gapboost":
        if arguments.only or arguments.settings or arguments.search or arguments.shard != "0/1":
            raise UserError("gapboost takes only --budget, --dry-run and --workdir.")
        from fdd_jax.experiments import gapboost

        print(gapboost.reproduce(arguments.workdir, arguments.budget, arguments.dry_run))
        return
    from fdd_jax.experiments.reproduce import Request, reproduce

    request = Request(**{name: getattr(arguments, name) for name in Request._fields})
    text, failures = reproduce(request, prepare_worker=process.tune_process)
    print(text)
    if failures:
        sys.exit(1)


def _print_results(results: "Results", workdir: Path) -> None:
    result, baseline = results
    figures = result | {f"baseline_{key}": value for key, value in (baseline or {}).items()}
    for key, line in _RESULT_LINES.items():
        if figures.get(key) is not None:
            print(line.format(figures[key]))
    if "members_summary" in result:
        print(result["members_summary"])
    print(f"Predictions and report.html are in {workdir}")


def _data_settings(arguments: Namespace, etas: list[float] | None = None) -> tuple[dict[str, Any], "Typed"]:
    from fdd_jax.config.files import as_settings, make_config

    named = {
        name: value
        for name in ("source", "target", "label", "target_labels")
        if (value := vars(arguments).get(name))
    }
    settings = as_settings(arguments.settings) | named
    return settings, _before_jax(make_config(settings), settings, etas)


def _before_jax(config: "Config", settings: dict[str, Any], etas: list[float] | None) -> "Typed":
    from fdd_jax.config.typed import Typed

    typed = Typed(settings | ({"eta": etas} if etas else {}))
    if typed.watch(config).deterministic:
        process.require_determinism()
    return typed


def _reading(arguments: Namespace) -> dict[str, Any]:
    from fdd_jax.config.files import as_settings

    named = {name: value for name in ("encoding", "root") if (value := getattr(arguments, name))}
    return as_settings(arguments.settings) | named
