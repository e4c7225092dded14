"""The commands and their arguments."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def _is_setting(word: str) -> bool:
    """Folders of partitioned data have names such as `year=2024`."""
    return "=" in word and not os.path.exists(os.path.expanduser(word))


def parse(argv: Sequence[str] | None) -> Namespace:
    parser = ArgumentParser(prog="fdd", description="Domain adaptation in JAX.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    adapt = command("adapt", "Train on labelled SOURCE data for unlabelled TARGET data, with no config file.")
    train = command("train", "Train from a config. The same command again resumes.")
    evaluate = command("eval", "Score a run on labelled data.")
    predict = command("predict", "Write a run's predictions for new data.")
    sample = command("sample", "Write the target items most worth labelling, as a sheet to fill in.")
    export = command("export", "Write a run's model as one archive that runs with JAX alone.")
    shift = command("shift", "Measure how far TARGET is from SOURCE, and whether it matters.")
    reproduce = command("reproduce", "Run one of the papers' experiments, or a grid of your own.")
    report = command("report", "Write report.html for a run of a sweep.")

    for each in (adapt, shift):
        each.add_argument(
            "source",
            metavar="SOURCE",
            nargs="+",
            help="a folder of images, a list, a table, an array or a name",
        )
        each.add_argument("target", metavar="TARGET", help="data of the same form; it needs no labels")
        each.add_argument("--label", metavar="COLUMN", help="a table's label column")
    for each in (evaluate, predict, sample, export, report):
        each.add_argument("run", metavar="RUN", type=Path, help="a run folder")
    for each in (adapt, reproduce):
        each.add_argument(
            "--workdir", metavar="DIR", type=Path, required=each is reproduce, help="where results go"
        )
    adapt.add_argument(
        "--target-labels",
        metavar="FILE",
        help="labels to learn from: a filled sheet, or a labelled copy of TARGET",
    )
    adapt.add_argument("--dry-run", action="store_true", help="say how the data is read, and stop")

    for each in (adapt, train):
        each.add_argument(
            "--try-eta",
            metavar="A,B,C",
            type=numbers,
            help="train with each eta, and keep the best by a score that needs no target labels",
        )

    train.add_argument(
        "--config", metavar="FILE", required=True, help="a path, or a name such as short/mnist_usps"
    )
    train.add_argument(
        "--workdir", metavar="DIR", type=Path, help="the run folder (default: one under runs/)"
    )
    train.add_argument("--distributed", action="store_true", help="join the other processes of a cluster job")
    train.add_argument(
        "--coordinator", metavar="HOST:PORT", help="join other processes at process 0's address"
    )
    train.add_argument("--processes", type=int, help="with --coordinator: how many there are")
    train.add_argument("--process-id", type=int, help="with --coordinator: this one's number, from 0")
    evaluate.add_argument("--data", help="what to score (default: what the run scored)")
    predict.add_argument("data", metavar="DATA", help="data of the form that the run was trained on")
    sample.add_argument("--count", type=int, default=50, help="how many items (default: 50)")
    sample.add_argument("--data", help="the target, if it has moved")
    for each in (predict, sample):
        each.add_argument(
            "--out", metavar="FILE", type=Path, required=True, help=".csv, .tsv, .parquet or .xlsx"
        )
    predict.add_argument("--probabilities", action="store_true", help="add a column for each class")
    for each in (evaluate, predict):
        each.add_argument("--encoding", help="of a table or list (default: the run's)")
        each.add_argument("--root", metavar="DIR", help="where a list's images are (default: the run's)")
    export.add_argument("--out", metavar="FILE", type=Path, required=True)
    for each in (predict, sample, export):
        each.add_argument("--overwrite", action="store_true", help="replace a file that fdd did not write")
    shift.add_argument("--json", action="store_true", help="print JSON instead of text")
    reproduce.add_argument(
        "name",
        metavar="NAME",
        help="table1 ... table10, figure1, figure3, figure4, gapboost, best, ablation or a file",
    )
    reproduce.add_argument("--budget", choices=("short", "full"), default="short", help="default: short")
    reproduce.add_argument("--dry-run", action="store_true", help="list the runs and estimate the hours")
    reproduce.add_argument(
        "--only",
        metavar="KEY=A,B",
        action="append",
        default=[],
        help="run only these values of benchmark, task, method or seed",
    )
    reproduce.add_argument("--search", action="store_true", help="run the paper's whole search over eta")
    reproduce.add_argument("--shard", metavar="I/N", default="0/1", help="run share I of N, counted from 0")
    reproduce.add_argument(
        "--workers", type=int, help="default: one per core or GPU; 0 only writes the tables"
    )

    takes_settings = {"adapt": adapt, "train": train, "shift": shift, "reproduce": reproduce}
    takes_settings |= {"eval": evaluate, "predict": predict}
    for each in takes_settings.values():
        each.add_argument("settings", nargs="*", metavar="key=value", help="override a config key")
    # Settings may stand on either side of the options.
    arguments, rest = parser.parse_known_args(argv)
    if rest and (arguments.command not in takes_settings or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        arguments.settings += rest
    if arguments.command in ("adapt", "shift"):
        words = [*arguments.source, arguments.target, *arguments.settings]
        arguments.settings = [word for word in words if _is_setting(word)]
        if len(paths := [word for word in words if not _is_setting(word)]) < 2:
            takes_settings[arguments.command].error("the following arguments are required: SOURCE, TARGET")
        arguments.source, arguments.target = paths[0] if len(paths) == 2 else paths[:-1], paths[-1]
    if arguments.command == "adapt" and not (arguments.workdir or arguments.dry_run):
        adapt.error("the following arguments are required: --workdir")
    return arguments
