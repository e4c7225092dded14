"""The layout of a run folder, and the rules for claiming one. docs/runs.md describes each file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fdd_jax.config import Config, make_config
from fdd_jax.config.files import flatten
from fdd_jax.errors import UserError, first_few
from fdd_jax.files import intact, read_json
from fdd_jax.runs.migration import FORMAT, current_manifest

# These change neither the weights nor the result, so they may differ when a run resumes.
_FREE_KEYS = ("checkpoint_every", "log_every", "device_data_mb", "baseline", "accept_columns")


class Busy(UserError):
    """Another process holds the folder."""


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.manifest = self.path / "run.json"
        self.config = self.path / "config.yaml"
        self.encoder = self.path / "encoder"
        self.checkpoints = self.path / "checkpoints"
        self.metrics = self.path / "metrics.jsonl"
        self.tensorboard = self.path / "tensorboard"
        self.weights = self.path / "model.safetensors"
        self.familiarity = self.path / "familiarity.safetensors"
        self.predictions = self.path / "predictions.csv"
        self.sample = self.path / "sample.npz"
        self.report = self.path / "report.html"
        self.result = self.path / "result.json"

    def own_paths(self) -> list[Path]:
        return [path for path in vars(self).values() if path != self.path]

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0)
        except Timeout as error:
            raise Busy(
                f"Another process is using {self.path}. Wait for it, or choose another --workdir."
            ) from error
        except OSError as error:
            fault = "it is a file" if self.path.is_file() else error.strerror
            raise UserError(
                f"Cannot use {self.path} as a run folder: {fault}. Choose another --workdir."
            ) from error
        try:
            yield
        finally:
            lock.release()

    def read_manifest(self) -> dict[str, Any]:
        try:
            manifest = read_json(self.manifest)
            version = manifest["format"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"{self.path} is not a run folder: it has no readable run.json.") from error
        if version not in range(1, FORMAT + 1):
            raise UserError(
                f"{self.path} has format {version}, and this release reads {FORMAT}. Upgrade fdd-jax."
            )
        return current_manifest(manifest, self.weights)

    def read_config(self) -> Config:
        return make_config(self.read_manifest()["config"])

    def read_metrics(self) -> list[dict[str, Any]]:
        """A last line that a kill cut short is left out."""
        lines = self.metrics.read_text().split("\n")[:-1] if self.metrics.exists() else []
        with intact(self.metrics):
            return [json.loads(line) for line in lines]

    def read_result(self) -> dict[str, Any]:
        self.read_manifest()
        if not self.result.exists():
            raise UserError(
                f"{self.path} has not finished training. Run the same command again to resume it."
            )
        return read_json(self.result)

    def require_same(self, config: Config, fingerprint: dict[str, str] | None = None) -> None:
        """Refuses a folder in which training with `config` would overwrite something else.

        Data is known by its `fingerprint`, wherever it lies.
        """
        if not self.manifest.exists():
            if taken := [path.name for path in self.own_paths() if path.exists()]:
                raise UserError(
                    f"{self.path} is not a run, but holds {first_few(taken)}. Choose another --workdir."
                )
            return
        saved, wanted = (flatten(c.model_dump(mode="json")) for c in (self.read_config(), config))
        differences = [
            f"{key} is {saved.get(key)} there and {wanted.get(key)} here"
            for key in wanted | saved
            if saved.get(key) != wanted.get(key) and key not in (*_FREE_KEYS, *config.places)
        ]
        hashes = self.read_manifest()["data"]
        changed = [
            f"the data in {key} has changed"
            for key in hashes | (fingerprint or {})
            if fingerprint and hashes.get(key) != fingerprint.get(key)
        ]
        if differences or changed:
            raise UserError(
                f"{self.path} holds a different run: {first_few(differences or changed)}. "
                "Choose another --workdir."
            )
