"""Holding the user's own settings to account: each one takes effect, or is refused."""

from typing import Any, cast

from fdd_jax.config.files import Settings, flatten
from fdd_jax.config.schema import Config, Section
from fdd_jax.errors import UserError, first_few


class Typed:
    """The settings that the user typed. Code reads a setting only where it has an effect, so one that was
    never read through `watch` has none. Switching off what is absent is no mistake.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._unread = {key for key, value in flatten(settings or {}).items() if value}

    def watch(self, config: Config) -> Config:
        return cast(Config, _Watched(config, self._unread, ""))

    def refuse_unread(self, config: Config) -> None:
        if keys := sorted(self._unread):
            raise UserError(
                f"{first_few(keys)} would have no effect here, with method={config.method} and "
                f"backbone={config.backbone}. Leave {'them' if keys[1:] else 'it'} out, or see "
                "docs/configs.md for what each setting depends on."
            )


class _Watched:
    def __init__(self, section: Section, unread: set[str], prefix: str) -> None:
        self._section, self._unread, self._prefix = section, unread, prefix

    def __getattr__(self, name: str) -> Any:
        value, key = getattr(self._section, name), self._prefix + name
        self._unread.discard(key)
        if isinstance(value, dict):
            self._unread -= {name for name in self._unread if name.startswith(f"{key}.")}
        return _Watched(value, self._unread, f"{key}.") if isinstance(value, Section) else value
