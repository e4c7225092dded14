"""Downloads from Hugging Face, each from one commit of its repository."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from fdd_jax.errors import UserError
from fdd_jax.models.checkpoints import CONFIG

logger = logging.getLogger(__name__)
# The commits that the tests and the documented figures used.
REVISIONS = {
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "google/vit-base-patch16-224": "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "microsoft/swin-base-patch4-window7-224": "20d6c26ef6455d36c0a78671d787c5da57513d4b",
    "microsoft/swin-tiny-patch4-window7-224": "d00d478bfaf1f417d34a1186673ad4b4be264c51",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.tv_in1k": "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
}


def is_hub_name(name: str) -> bool:
    """`owner/model`, or `owner/model@revision`."""
    return bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+(@[\w.-]+)?", name))


def download(name: str, needed: Sequence[str], optional: Sequence[str], remedy: str) -> Path:
    """The folder of a repository's files, named after their commit. Fetches only what the cache lacks.

    Args:
        remedy: Ends the message when the files cannot be had: what to do with a folder of them.
    """
    import huggingface_hub as hub

    repository, _, revision = name.partition("@")
    revision, files = revision or REVISIONS.get(repository, "main"), [*needed, *optional]
    try:
        config = hub.try_to_load_from_cache(repository, CONFIG, revision=revision)
        missing = set(files)
        if isinstance(config, str):
            folder = Path(config).parent
            missing = {file for file in files if not (folder / file).is_file()}
            # timm keeps all its settings in config.json.
            if not (missing & set(needed) if b"pretrained_cfg" in Path(config).read_bytes() else missing):
                return folder
            revision = folder.name
        if missing & set(needed):
            plan = hub.snapshot_download(repository, revision=revision, allow_patterns=files, dry_run=True)
            commit = plan[0].commit_hash if plan else revision
            megabytes = sum(file.file_size or 0 for file in plan if file.will_download) / 1e6
            logger.info("Downloading %s at revision %.12s: %s MB.", repository, commit, f"{megabytes:,.0f}")
        return Path(hub.snapshot_download(repository, revision=revision, allow_patterns=files))
    except Exception as error:  # The client passes on its HTTP library's own exceptions.
        raise UserError(
            f"Cannot download {repository} ({type(error).__name__}), and there is no such folder. "
            f"Check the name and the connection, or save {', '.join(needed)} and any {', '.join(optional)} "
            f"from https://huggingface.co/{repository} in a folder and {remedy}."
        ) from error
