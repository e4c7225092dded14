"""transformers' version of each backbone, with the same weights. The parity tests use it too."""

import json
import re

import torch
from own_transformers import transformers
from safetensors.torch import load_file

from fdd_jax.models.pretrained import checkpoint_folder


class TorchBackbone(torch.nn.Module):
    """Images in [0, 1], channels first, to the features that our backbone of the same name gives."""

    def __init__(self, name):
        super().__init__()
        folder = checkpoint_folder(name)
        config = json.loads((folder / "config.json").read_text())
        if "pretrained_cfg" in config:
            self.model = _timm_resnet(config["architecture"], load_file(folder / "model.safetensors"))
            mean, std = config["pretrained_cfg"]["mean"], config["pretrained_cfg"]["std"]
        else:
            kind = (
                transformers.SiglipVisionModel if config["model_type"] == "siglip" else transformers.AutoModel
            )
            self.model = kind.from_pretrained(folder)
            processor = json.loads((folder / "preprocessor_config.json").read_text())
            mean, std = processor["image_mean"], processor["image_std"]
        self.mean, self.std = torch.tensor(mean)[:, None, None], torch.tensor(std)[:, None, None]
        self.eval()

    def forward(self, images):
        output = self.model((images - self.mean) / self.std)
        tokens = output.last_hidden_state
        match self.model.config.model_type:
            case "vit":
                return tokens[:, 0]
            case "dinov2":
                return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1)
        return output.pooler_output.flatten(1)


def _timm_resnet(architecture, tensors):
    settings = {
        "resnet18": {"depths": [2, 2, 2, 2], "hidden_sizes": [64, 128, 256, 512], "layer_type": "basic"},
        "resnet50": {},
    }[architecture]
    model = transformers.ResNetModel(transformers.ResNetConfig(**settings))
    model.load_state_dict({name: tensors[timm_name(name)] for name in model.state_dict()})
    return model


def timm_name(name):
    """timm's name for a tensor of transformers' ResNet."""
    *_, layer, leaf = name.split(".")
    kind = "conv" if layer == "convolution" else "bn"
    if name.startswith("embedder"):
        return f"{kind}1.{leaf}"
    stage, block, *index = map(int, re.findall(r"\d+", name))
    part = f"{kind}{index[0] + 1}" if index else f"downsample.{int(kind == 'bn')}"
    return f"layer{stage + 1}.{block}.{part}.{leaf}"
