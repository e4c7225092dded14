import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def unavailable():
    """Skips a test for want of something optional. In CI nothing is optional, so there it fails."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def shared(unavailable):
    if not SHARED.is_dir():
        unavailable("needs the benchmark data and reference values in ../shared")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keeps tests out of the user's own data and cache folders."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FDD_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        patch.setenv("FDD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
