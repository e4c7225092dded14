"""Every setting of a run, with its type, range and default. docs/configs.md explains each."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from fdd_jax.errors import nearest
from fdd_jax.objectives.registry import METHODS
from fdd_jax.plugins import is_plugin

Count = Annotated[int, Field(gt=0, lt=2**31, strict=True)]
Positive = Annotated[float, Field(gt=0, strict=True)]
Weight = Annotated[float, Field(ge=0, strict=True)]
Share = Annotated[float, Field(ge=0, lt=1, strict=True)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class NetworkConfig(Section):
    width: Count = 256
    activation: Literal["relu", "leaky_relu"] = "relu"
    dropout: Share = 0.5
    channel_dropout: Share = 0.5
    init: Literal["uniform", "small_normal"] = "uniform"
    unit_length: bool = False
    norm_statistics: Literal["both", "source"] = "both"


class OptimizerConfig(Section):
    learning_rate: Positive = 0.03
    schedule: Literal["cosine", "halving", "inverse"] = "cosine"
    halve_every: Count = 15_000
    inverse_gamma: Weight = 0.0002
    inverse_power: Weight = 0.75
    backbone_rate: Weight = 1.0
    momentum: Share = 0.9
    weight_decay: Weight = 0.001
    clip_norm: Positive = 10.0


class Arguments(Section):
    """A method's own arguments. The method checks them."""

    model_config = ConfigDict(extra="allow")


class Config(Section):
    # Data
    source: str | Annotated[tuple[str, ...], Field(min_length=1)]
    target: str
    target_test: str | None = None
    target_labels: str | None = None
    source_holdout: Share = 0.1
    label: str | None = None
    id_column: str | None = None
    ignore_columns: tuple[str, ...] = ()
    encoding: str = "utf-8"
    root: str | None = None
    domain_column: str | None = None
    weight_column: str | None = None
    task: Literal["classification", "regression"] | None = None

    # What the data may leave open
    column_kinds: dict[str, Literal["number", "date", "category", "text"]] = Field(default_factory=dict)
    decimal_mark: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    earliest_year: Annotated[int, Field(ge=1700, le=2100, strict=True)] | None = None
    keep_case: bool = False
    minus_one: Literal["class", "unlabelled"] | None = None
    accept_columns: tuple[str, ...] = ()
    array_kind: Literal["images", "signals"] | None = None
    pixel_range: tuple[float, float] | None = None
    class_depth: Count | None = None

    # Model
    members: Annotated[tuple[Literal["linear", "trees", "network"], ...], Field(min_length=1)] = ("network",)
    backbone: str = "none"
    frozen: bool = False
    class_names: bool | dict[str, str] = True
    text_encoder: str = "e5_small"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    image_size: Count = 256
    crop_size: Count | None = None
    channels: Literal[1, 3] = 3
    augment: Literal["none", "crop_flip", "warp", "warp_zoom"] = "none"
    network: NetworkConfig = NetworkConfig()

    # Method
    method: str = "kl"
    arguments: Arguments = Arguments()
    eta: Weight = 1.0
    gammas: tuple[Weight, Weight] = (1.0, 1.0)
    absolute: bool = False
    direction: Literal["source_target", "target_source"] = "source_target"
    reversal_max: Weight = 0.3
    reversal_steps: Positive = 100.0
    sampler: Literal["uniform", "implicit_alignment"] = "uniform"
    self_training: Weight = 0.0
    cluster_rounds: Annotated[int, Field(ge=0, le=1000, strict=True)] = 0
    neighbours: Annotated[int, Field(ge=0, le=1000, strict=True)] = 0
    joint_neighbours: Annotated[int, Field(ge=0, le=1000, strict=True)] = 0
    consistency: Weight = 0.0
    confidence: Share = 0.9
    perturbation: Annotated[float, Field(ge=0, le=4, strict=True)] = 1.0
    centre_domains: bool = False
    class_shares: Literal["alike", "estimated", "equal"] = "alike"
    warmup: Annotated[float, Field(ge=0, lt=0.5, strict=True)] = 0.0
    least_margin: Weight = 0.0
    refreshes: Count = 16

    # Training
    seed: Annotated[int, Field(ge=0, lt=2**31, strict=True)] = 0
    steps: Count = 1000
    batch_size: Annotated[int, Field(ge=2, strict=True)] = 64
    optimizer: OptimizerConfig = OptimizerConfig()
    log_every: Count = 50
    evaluations: Count = 10
    checkpoint_every: Count = 1000
    device_data_mb: Weight = 1024.0
    deterministic: bool = False
    baseline: bool = False

    @field_validator("method")
    @classmethod
    def _known_method(cls, method: str) -> str:
        if method not in METHODS and not is_plugin(method):
            raise ValueError(
                f"there is no such method; the nearest is {nearest(method, METHODS)}. "
                f"Choose from {', '.join(METHODS)}, or name your own as module:name"
            )
        return method

    @field_validator("pixel_range")
    @classmethod
    def _black_then_white(cls, limits: tuple[float, float] | None) -> tuple[float, float] | None:
        if limits and limits[0] >= limits[1]:
            raise ValueError("give black, then a higher value for white")
        return limits

    @property
    def adapts(self) -> bool:
        """Whether training may look at the target at all."""
        return self.method != "source_only"

    @property
    def fixed_features(self) -> bool:
        """Whether the rows that training sees are feature vectors that it cannot change."""
        return self.frozen or self.backbone == "none"

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,) if isinstance(self.source, str) else self.source

    @property
    def paths(self) -> list[str]:
        """Every file, folder or name of data."""
        return [*self.sources, *filter(None, (self.target, self.target_test, self.target_labels, self.root))]

    @property
    def places(self) -> dict[str, str | tuple[str, ...] | None]:
        """The settings that only say where the data lies."""
        return {
            key: getattr(self, key) for key in ("source", "target", "target_test", "target_labels", "root")
        }
