"""A setting that the user typed takes effect, or is refused."""

import numpy as np
import pytest

from fdd_jax import FDDClassifier, UserError
from fdd_jax.config import make_config
from fdd_jax.config.locations import with_absolute_paths


@pytest.fixture
def train(fdd, blobs, tmp_path):
    x, y = blobs(30, 0)
    np.savez(tmp_path / "data", x=x, y=y)

    def run(*settings, file="", status=2):
        usual = f"source: {tmp_path}/data.npz\ntarget: {tmp_path}/data.npz\nsteps: 2\n"
        (tmp_path / "c.yaml").write_text(usual + file)
        return fdd(
            "train", "--config", tmp_path / "c.yaml", "--workdir", tmp_path / "run", *settings, status=status
        )

    return run


@pytest.mark.parametrize(
    "settings, idle",
    [
        ("method=dann absolute=true", "absolute"),
        ("neighbours=5", "neighbours"),
        ("method=kl gammas=[1,2]", "gammas"),
        ("method=coral reversal_max=0.5", "reversal_max"),
        ("method=kl arguments.temperature=2", "arguments.temperature"),
        ("method=source_only self_training=1 baseline=true", "baseline, self_training"),
        ("method=source_only --try-eta 1,2", "eta"),
        ("method=gapboost steps=5", "steps"),
        ("optimizer.halve_every=5", "optimizer.halve_every"),
        ("augment=warp image_size=32", "augment, image_size"),
    ],
)
def test_one_that_would_do_nothing_is_refused(train, tmp_path, settings, idle):
    assert f"fdd: {idle} would have no effect" in train(*settings.split())
    assert not (tmp_path / "run/run.json").exists()


def test_a_files_values_and_switching_off_are_never_refused(train):
    file = "absolute: true\nneighbours: 5\nself_training: 1.0\narguments: {temperature: 2}"
    assert "Target accuracy" in train("method=source_only", "consistency=0", file=file, status=0)


@pytest.mark.parametrize("key, value", [("label", "y"), ("target_test", "t.csv"), ("baseline", True)])
def test_an_estimator_refuses_what_only_a_command_uses(blobs, key, value):
    x, y = blobs(30, 0)
    with pytest.raises(UserError, match=f"{key} would have no effect"):
        FDDClassifier(settings={key: value}).fit(x, y, X_target=x)


def test_a_backbones_name_wins_over_a_folder(tmp_path, monkeypatch):
    (tmp_path / "resnet50").mkdir()
    monkeypatch.chdir(tmp_path)
    for given, meant in (("resnet50", "resnet50"), ("./resnet50", str(tmp_path / "resnet50"))):
        assert (
            with_absolute_paths(make_config({"source": "a", "target": "b", "backbone": given})).backbone
            == meant
        )
