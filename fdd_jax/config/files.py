"""Reading configs: shipped or the user's, with `base` files beneath and `key=value` overrides on top."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import BaseModel, ValidationError

from fdd_jax.config.schema import Config
from fdd_jax.errors import UserError, nearest
from fdd_jax.objectives.registry import METHODS

Settings = dict[str, Any]

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the configs inside the package; a checkout, beside it.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
# As YAML, `label=007` would become 7, and `label=no` False.
_VERBATIM_KEYS = (
    *("source", "target", "target_test", "root", "text_encoder"),
    *("label", "id_column", "domain_column", "weight_column"),
)


def load_config(name: str | Path, overrides: Sequence[str] | Mapping[str, Any] = ()) -> Config:
    """Reads a config, with its `base` files beneath it and the overrides on top.

    Args:
        name: A path, or a shipped name such as `short/mnist_usps`.
        overrides: Texts of the form `key=value`, or a mapping. A nested key has dots in it.

    Examples:
        >>> load_config("paper/office31", ["method=chi2", "optimizer.learning_rate=1e-3"]).eta
        1.75
    """
    layers = [*_layers(find_yaml(name, SHIPPED)), as_settings(overrides)]
    method = str(merge(*layers).get("method", Config.model_fields["method"].default))
    ordered = []
    for layer in layers:
        per_method = layer.pop("per_method", {})
        if not isinstance(per_method, dict) or not all(isinstance(v, dict) for v in per_method.values()):
            raise UserError(f"{name}: per_method must give settings for each method, as in `kl: {{eta: 3}}`.")
        ordered += [layer, per_method.get(method, {})]
    return make_config(merge(*ordered))


def make_config(settings: Mapping[str, Any]) -> Config:
    method = METHODS.get(str(settings.get("method")))
    return validate(Config, merge(method.defaults if method else {}, settings))


def validate[M: BaseModel](model: type[M], settings: Mapping[str, Any]) -> M:
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        raise UserError(" ".join(_explain(model, problem) for problem in error.errors())) from error


def to_yaml(config: Config) -> str:
    return OmegaConf.to_yaml(config.model_dump(mode="json"))


def as_settings(overrides: Sequence[str] | Mapping[str, Any]) -> Settings:
    """Nests overrides such as `optimizer.learning_rate=1e-3`."""
    pairs = overrides.items() if isinstance(overrides, Mapping) else map(_parse_override, overrides)
    return merge(*(_nested(key, value) for key, value in pairs))


def merge(*layers: Mapping[str, Any]) -> Settings:
    """Later layers win, section by section."""
    merged: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            both_sections = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if both_sections else value
    return merged


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def find_yaml(name: str | Path, shipped: Path) -> Path:
    for path in (Path(name), shipped / f"{name}.yaml"):
        if path.is_file():
            return path
    names = [path.relative_to(shipped).with_suffix("").as_posix() for path in shipped.rglob("*.yaml")]
    raise UserError(
        f"{name} is neither a file nor a shipped name. The nearest is {nearest(str(name), names)}."
    )


def read_yaml(path: Path) -> Settings:
    try:
        # Bytes, so that YAML's own rule on byte-order marks picks the encoding.
        with path.open("rb") as file:
            settings = OmegaConf.to_container(OmegaConf.load(file), resolve=False)
    except (OSError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise UserError(f"{path} is not valid YAML in UTF-8: {error}") from error
    if not isinstance(settings, dict):
        raise UserError(f"{path} must hold `key: value` lines.")
    return {str(key): value for key, value in settings.items()}


def _layers(path: Path, seen: tuple[Path, ...] = ()) -> Iterator[Settings]:
    if path.resolve() in seen:
        raise UserError(f"{path} is its own base.")
    settings = read_yaml(path)
    if base := settings.pop("base", None):
        beside = path.parent / str(base)
        yield from _layers(
            beside if beside.is_file() else find_yaml(str(base), SHIPPED), (*seen, path.resolve())
        )
    yield settings


def _parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise UserError(f"{text} is not a setting. Write settings as key=value, such as steps=500.")
    if key == "source" and value.startswith("[") and value.endswith("]") and not Path(value).exists():
        return key, [path.strip() for path in value[1:-1].split(",")]
    if key in _VERBATIM_KEYS and value != "null":
        return key, value
    try:
        parsed: Any = OmegaConf.to_container(OmegaConf.from_dotlist([f"value={value}"]), resolve=False)
    except (yaml.YAMLError, OmegaConfBaseException) as error:
        raise UserError(f"The value in {text} is not valid YAML: {error}") from error
    return key, parsed["value"]


def _nested(key: str, value: Any) -> Settings:
    first, dot, rest = key.partition(".")
    return {first: _nested(rest, value) if dot else value}


def _keys(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield prefix + name
        if isinstance(field.default, BaseModel):
            yield from _keys(type(field.default), f"{name}.")


def _explain(model: type[BaseModel], problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"Unknown key {key}. The nearest valid one is {nearest(key, _keys(model))}."
    if problem["type"] == "missing":
        return f"The key {key} is missing."
    remedy = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "tuple_type":
        remedy = f"write a list, as in {key}=[a,b]"
    return f"{key}={problem['input']!r} is not valid: {remedy[0].lower()}{remedy[1:]}."
