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

    name, classes, score, caveat = evaluate(arguments.run, arguments.data, _reading(arguments))
    width = max(len("class"), *map(len, classes))
    print(f"{'class':<{width}}  {'items':>7}  accuracy")
    for label, count, correct in zip(classes, score.counts, score.correct, strict=True):
        print(f"{label:<{width}}  {count:>7}  {f'{correct / count:.2%}' if count else '-':>8}")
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
    lines = {
        "Held-out source accuracy": result["source_accuracy"],
        "Target accuracy": result["target_accuracy"],
        "Target accuracy, balanced": result["target_balanced_accuracy"],
        "Oracle (best evaluation, picked by target labels)": result["oracle_target_accuracy"],
        "Target accuracy without adaptation": baseline and baseline["target_accuracy"],
    }
    if "members_summary" in result:
        print(result["members_summary"])
    for title, value in lines.items():
        if value is not None:
            print(f"{title}: {value:.2%}")
    print(f"Predictions and report.html are in {workdir}")


def _data_settings(arguments: Namespace, etas: list[float] | None = None) -> tuple[dict[str, Any], "Typed"]:
    from fdd_jax.config.files import as_settings, make_config

    named = {name: value for name in ("source", "target", "label") if (value := getattr(arguments, name))}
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
