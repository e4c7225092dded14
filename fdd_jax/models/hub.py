"""Finds a pretrained model's files: in a folder, or at one commit of a Hugging Face repository."""

import hashlib
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fdd_jax.errors import UserError, nearest
from fdd_jax.models.checkpoints import CONFIG

logger = logging.getLogger(__name__)
_LONGEST_WAIT = 24 * 3600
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


@dataclass(frozen=True)
class Catalogue:
    """The models that a config key can name.

    Attributes:
        names: The repository of each short name.
        others: What else the key takes, for messages.
        without: A sentence, after a space, on how to do with no download.
    """

    key: str
    names: Mapping[str, str]
    others: str
    without: str = ""

    def portable(self, name: str) -> str:
        """`name`, in a form that means the same in any working folder."""
        folder = Path(name).expanduser()
        return str(folder.absolute()) if name not in self.names and folder.is_dir() else name

    def folder(self, name: str, needed: Sequence[str], optional: Sequence[str]) -> Path:
        if name not in self.names and Path(name).expanduser().is_dir():
            folder = Path(self.portable(name))
        elif name in self.names or re.fullmatch(r"\w[\w.-]*/[\w.-]+(@[\w.-]+)?", name):
            folder = _download(self.names.get(name, name), needed, optional, self)
        else:
            raise UserError(
                f"{self.key}={name} is not a folder or a known name. Did you mean "
                f"{nearest(name, self.names)}? Give one of {', '.join(self.names)}, {self.others}."
            )
        if missing := [file for file in needed if not (folder / file).is_file()]:
            raise UserError(
                f"{self.key}={name} has no {' or '.join(missing)}. It needs {', '.join(needed)}; "
                "pickled weights (.bin, .pth) are never read." + self.without
            )
        return folder


def fingerprint(folder: Path, files: Sequence[str]) -> str:
    """A hash of those of `files` that exist, wherever they lie."""
    paths = filter(Path.exists, (folder / file for file in files))
    return hashlib.sha256(b"".join(map(content_digest, paths))).hexdigest()


def content_digest(path: Path) -> bytes:
    """A file's SHA-256. Hugging Face's cache names large files after it, which saves reading gigabytes."""
    stored = path.resolve()
    if stored.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", stored.name):
        return bytes.fromhex(stored.name)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _download(name: str, needed: Sequence[str], optional: Sequence[str], catalogue: Catalogue) -> Path:
    """The folder of a repository's files, all from one commit. Fetches only what the cache lacks."""
    import huggingface_hub as hub
    from huggingface_hub import constants

    # Behind a slow mirror, people set a huge HF_HUB_ETAG_TIMEOUT. The client's sockets overflow on one.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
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
            f"from https://huggingface.co/{repository} in a folder and set {catalogue.key} to that folder."
            + catalogue.without
        ) from error
