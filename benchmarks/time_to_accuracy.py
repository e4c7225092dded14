"""From the command to the paper's accuracy on digits, against its 90,000-step recipe in eager PyTorch.

Ours is `best/` at half its length, with nothing cached, and its last step is what counts. The peer's
time is projected from 500 steps, and leaves out its start-up.
"""

import json
import tempfile
from pathlib import Path

from timing import FDD, python

from fdd_jax.config import load_config

GOALS = {"mnist_usps": 0.959, "usps_mnist": 0.983}

if __name__ == "__main__":
    for task, goal in GOALS.items():
        with tempfile.TemporaryDirectory() as folder:
            run = Path(folder) / "run"
            command = "train", "--config", f"best/{task}", "--workdir", run, "steps=6000", "evaluations=3"
            ours = python(*FDD, *command, FDD_CACHE_DIR=folder)
            accuracy = json.loads((run / "result.json").read_text())["target_accuracy"]
        peer = python(Path(__file__).with_name("torch_fdd.py"), f"paper/{task}", "steps=500", "evaluations=1")
        projected = float(peer.output.split()[-1]) * load_config(f"paper/{task}").steps
        verdict = f"{projected / ours.seconds:.1f}× ours" if accuracy >= goal else "ours missed the goal"
        print(f"{task}, to {goal:.1%}\n  fdd-jax: {accuracy:.2%} after {ours}")
        print(f"  PyTorch: {projected:.0f} s projected, {peer.gibibytes:.2f} GiB; {verdict}", flush=True)
