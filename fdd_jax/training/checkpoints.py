"""Checkpoints, with Orbax. One appears whole or not at all."""

from functools import cached_property
from pathlib import Path
from typing import Any

import jax

from fdd_jax.errors import UserError
from fdd_jax.training.devices import wait_for_all
from fdd_jax.training.state import TrainState


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    @cached_property
    def _manager(self) -> Any:
        import orbax.checkpoint as ocp

        options = ocp.CheckpointManagerOptions(
            max_to_keep=2, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        return ocp.CheckpointManager(
            self.folder, options=options, item_handlers=ocp.StandardCheckpointHandler()
        )

    def save(self, state: TrainState) -> None:
        try:
            self._manager.save(int(state.step), _by_path(state))
        except (OSError, ValueError) as error:
            raise UserError(
                f"Cannot write a checkpoint in {self.folder}. Make room, and the same command resumes. "
                f"({error})"
            ) from error

    def newest(self, first: TrainState) -> TrainState:
        """The newest state, or `first` if none is saved."""
        exists = self.folder.is_dir()
        wait_for_all("looked for checkpoints")
        if not exists or (step := self._manager.latest_step()) is None:
            return first
        template = _by_path(first)
        try:
            restored = self._manager.restore(step, template)
        except (OSError, ValueError) as error:
            raise UserError(
                f"{self.folder / str(step)} is damaged. Delete it to resume from an earlier step. ({error})"
            ) from error
        return jax.tree.unflatten(jax.tree.structure(first), [restored[path] for path in template])


def _by_path(state: TrainState) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(state)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}
