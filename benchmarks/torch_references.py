"""What transformers computes, as NumPy arrays, for the parity tests."""

from functools import cache

import torch
from own_transformers import transformers
from torch_backbones import TorchBackbone

_ALL_THREADS = torch.get_num_threads()
torch.set_num_threads(1)


def pixels(folder, processor, images):
    prepare = getattr(transformers, processor).from_pretrained(folder)
    return [prepare(image, do_rescale=False, do_normalize=False)["pixel_values"][0] for image in images]


@torch.inference_mode()
def image_features(name, images):
    return TorchBackbone(name)(torch.from_numpy(images).permute(0, 3, 1, 2)).numpy()


def training_gradient(name, images, direction):
    """The gradient of the features along `direction`, and batch norm's new statistics, by tensor name."""
    backbone = TorchBackbone(name).train().double()
    features = backbone(torch.from_numpy(images).permute(0, 3, 1, 2))
    (features * torch.from_numpy(direction)).sum().backward()
    tensors = {key: tensor.numpy() for key, tensor in backbone.model.state_dict().items()}
    return tensors | {key: parameter.grad.numpy() for key, parameter in backbone.model.named_parameters()}


@torch.inference_mode()
def sentence_vectors(folder, texts, length, first_token=False):
    """From one batch, padded to its longest text."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    batch = tokenizer(texts, padding=True, truncation=True, max_length=length, return_tensors="pt")
    present = batch["attention_mask"]
    tokens = transformers.AutoModel.from_pretrained(folder)(batch["input_ids"], present).last_hidden_state
    pooled = tokens[:, 0] if first_token else (tokens * present[..., None]).sum(1)
    return torch.nn.functional.normalize(pooled).numpy()


def sentence_transformer_vectors(folder, texts):
    """For the benchmark, on every core."""
    torch.set_num_threads(_ALL_THREADS)
    return _sentence_transformer(folder).encode(texts, normalize_embeddings=True)


@cache
def _sentence_transformer(folder):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(folder, device="cpu")


@torch.inference_mode()
def siglip_text_vectors(folder, texts):
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=f"{folder}/tokenizer.json", pad_token="<pad>"
    )
    batch = tokenizer(texts, padding="max_length", truncation=True, max_length=64, return_tensors="pt")
    pooled = transformers.SiglipTextModel.from_pretrained(folder)(batch["input_ids"]).pooler_output
    return torch.nn.functional.normalize(pooled).numpy()


def save_random_text_model(folder, kind, settings):
    """A small model with a head for masked words, as such models are published."""
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(transformers.AutoConfig.for_model(kind, **settings))
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder)
