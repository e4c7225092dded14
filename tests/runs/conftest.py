import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest

EXPORT_USER = """
import json, sys, zipfile
sys.modules["fdd_jax"] = sys.modules["flax"] = None
import jax, numpy as np

archive, batch = zipfile.ZipFile(sys.argv[1]), np.load(sys.argv[2])
program = jax.export.deserialize(bytearray(archive.read("model.jaxexport")))
probabilities = np.concatenate([program.call(batch[:1]), program.call(batch[1:])])
classes = np.array(json.loads(archive.read("model.json"))["classes"])
labels = classes[probabilities.argmax(1)].tolist()
print(json.dumps([program.platforms, labels, probabilities.max(1).tolist()]))
"""


@pytest.fixture
def run_export(tmp_path):
    """Checks an export against predictions.csv. `.ci/run` names a Python that has nothing but JAX."""

    def check(archive, batch, predictions):
        np.save(tmp_path / "batch.npy", batch)
        python = os.environ.get("FDD_TEST_BARE_PYTHON", sys.executable)
        printed = subprocess.check_output(
            [python, "-c", EXPORT_USER, archive, tmp_path / "batch.npy"], cwd=tmp_path
        )
        platforms, labels, confidences = json.loads(printed)
        rows = list(csv.DictReader(predictions.read_text().splitlines()))
        assert platforms == ["cpu", "cuda", "tpu"]
        assert labels == [row["label"].lstrip("'") for row in rows]
        np.testing.assert_allclose(confidences, [float(row["confidence"]) for row in rows], atol=1e-4)

    return check
