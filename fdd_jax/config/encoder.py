"""From a config and the data to an encoder. Each setting is read only where it has an effect."""

from fdd_jax.config.schema import Config
from fdd_jax.data.dataset import Dataset
from fdd_jax.encoders.base import Encoder, holds_images
from fdd_jax.encoders.class_names import class_prompts, reads_texts
from fdd_jax.encoders.frozen import FrozenEncoder
from fdd_jax.encoders.images import ImageEncoder
from fdd_jax.encoders.sentences import SentenceEncoder
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.encoders.texts import TextEncoder
from fdd_jax.errors import UserError
from fdd_jax.models.backbone_layers import IMAGE_SIZE
from fdd_jax.plugins import is_plugin


def encoder_for(config: Config, source: Dataset, target: Dataset) -> Encoder:
    if holds_images(source) != holds_images(target):
        images, other = (source, target) if holds_images(source) else (target, source)
        raise UserError(f"{images.name} holds images, and {other.name} does not. Give both in the same form.")
    if not holds_images(source):
        if config.frozen or not (config.backbone == "none" or is_plugin(config.backbone)):
            raise UserError(f"{source.name} holds no images, so it needs backbone=none and frozen=false.")
        table = TabularEncoder.fit(source, target if config.adapts else None)
        if table.schema.having("text") and config.text_encoder != "none":
            return TextEncoder.extending(table, SentenceEncoder(config.text_encoder))
        return table
    if config.frozen:
        return FrozenEncoder(config.backbone, "float32" if config.precision == "auto" else config.precision)
    if config.backbone == "none":
        raise UserError(f"{source.name} holds images. Set a backbone, such as backbone=resnet50 frozen=true.")
    side = config.crop_size or config.image_size
    if side > config.image_size or (config.backbone == "lenet" and side < 16):
        raise UserError("crop_size must be at most image_size, and LeNet needs at least 16 pixels a side.")
    if (
        config.backbone != "lenet"
        and not is_plugin(config.backbone)
        and (side, config.channels) != (IMAGE_SIZE, 3)
    ):
        raise UserError(f"Training {config.backbone} needs image_size=256 crop_size={IMAGE_SIZE} channels=3.")
    return ImageEncoder(config.image_size, config.channels)


def prompts_for(config: Config, classes: list[str]) -> list[str]:
    """A sentence for each class, if a committee is to read the class names."""
    has_committee = config.method != "gapboost" and set(config.members) != {"network"}
    if not (classes and config.frozen and has_committee and reads_texts(config.backbone)):
        return []
    given = config.class_names
    return [] if given is False else class_prompts(classes, {} if given is True else given)
