"""Office-31 (Saenko et al. 2010) and Office-Home (Venkateswara et al. 2017), as their makers ship them."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.image_files import read_image_folder
from fdd_jax.errors import UserError, nearest
from fdd_jax.paths import data_dir


@dataclass(frozen=True)
class _OfficeSet:
    domains: tuple[str, ...]
    wrappers: tuple[str, ...]  # The folders that archives and users put around the domains.
    archive: str
    page: str
    example: str


_SETS = {
    "office31": _OfficeSet(
        domains=("amazon", "dslr", "webcam"),
        wrappers=("office31", "office", "domain_adaptation_images", "Original_images"),
        archive="domain_adaptation_images.tar.gz",
        page="https://faculty.cc.gatech.edu/~judy/domainadapt/",
        example="amazon/images/back_pack",
    ),
    "office_home": _OfficeSet(
        domains=("art", "clipart", "product", "real_world"),
        wrappers=("office_home", "OfficeHomeDataset_10072016", "OfficeHomeDataset", "images"),
        archive="OfficeHomeDataset_10072016.zip",
        page="https://www.hemanthdv.org/officeHomeDataset.html",
        example="OfficeHomeDataset_10072016/Art/Drill",
    ),
}
OFFICE_NAMES = tuple(f"{name}/{domain}" for name, office in _SETS.items() for domain in office.domains)


def read_office(name: str) -> Dataset:
    """Reads `office31/<domain>` or `office_home/<domain>` from the data folder."""
    known = {_plain(known): known for known in OFFICE_NAMES}
    if _plain(name) not in known:
        raise UserError(
            f"There is no data set {name}. Did you mean {nearest(name, OFFICE_NAMES)}? "
            f"The Office sets are {', '.join(OFFICE_NAMES)}."
        )
    set_name, domain = known[_plain(name)].split("/")
    office = _SETS[set_name]
    folder = _find(data_dir(), _plain(domain), {_plain(wrapper) for wrapper in office.wrappers})
    if folder is None:
        home = data_dir() / set_name
        raise UserError(
            f"{name} is not in {data_dir()}. Download {office.archive} from {office.page} and unpack it into "
            f"{home}, so that {home / office.example} exists. FDD_DATA_DIR sets the data folder."
        )
    return replace(read_image_folder(folder), name=name)


def _find(folder: Path, domain: str, wrappers: set[str], depth: int = 3) -> Path | None:
    children = sorted(child for child in folder.glob("*") if child.is_dir())
    for child in children:
        if depth and _plain(child.name) in wrappers and (found := _find(child, domain, wrappers, depth - 1)):
            return found
    return next((child for child in children if _plain(child.name) == domain), None)


def _plain(name: str) -> str:
    """`Real World`, `Real_World` and `RealWorld` are one name."""
    return re.sub(r"[-_ ]", "", name.lower())
