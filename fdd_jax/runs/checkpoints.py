"""Checkpoints, with Orbax. One appears whole or not at all."""

from functools import cached_property
from pathlib import Path
from typing import Any

import jax

from fdd_jax.devices import wait_for_all
from fdd_jax.errors import UserError
from fdd_jax.runs.migration import current_checkpoint


class Checkpoints:
    """A `training.hooks.Store` in a folder. It keeps the two newest, and none from the step `until` on."""

    def __init__(self, folder: Path, until: int | None = None) -> None:
        self.folder, self._until = folder.absolute(), until

    @cached_property
    def _manager(self) -> Any:
        import orbax.checkpoint as ocp

        options = ocp.CheckpointManagerOptions(
            max_to_keep=2, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        return ocp.CheckpointManager(
            self.folder, options=options, item_handlers=ocp.PyTreeCheckpointHandler()
        )

    def within(self, name: str) -> "Checkpoints":
        return Checkpoints(self.folder / name, self._until)

    def save(self, step: int, tree: Any) -> None:
        if self._until is not None and step >= self._until:
            return
        try:
            self._manager.save(step, _by_path(tree))
        except (OSError, ValueError) as error:
            raise UserError(
                f"Cannot write a checkpoint in {self.folder}. Make room, and the same command resumes. "
                f"({error})"
            ) from error

    def newest[Tree](self, first: Tree) -> Tree:
        exists = self.folder.is_dir()
        wait_for_all("looked for checkpoints")
        if not exists or (step := self._manager.latest_step()) is None:
            return first
        try:
            restored = current_checkpoint(self._manager.restore(step))
            leaves = [restored[path] for path in _by_path(first)]
        except (OSError, ValueError, KeyError) as error:
            raise UserError(
                f"{self.folder / str(step)} is damaged. Delete it to resume from an earlier step. ({error})"
            ) from error
        return jax.tree.unflatten(jax.tree.structure(first), leaves)


def _by_path(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}
