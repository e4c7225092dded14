"""Runs the installed `fdd adapt` on two real tables, and checks that it beats the commonest class."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

hospitals = pd.read_parquet(Path(sys.argv[1], "data/shifts/tables/heart.parquet"))
is_target = hospitals.pop("domain") == "cleveland"
hospitals[~is_target].to_csv("source.csv", index=False)
hospitals[is_target].to_csv("target.csv", index=False)
fdd = Path(sys.executable).with_name("fdd")
subprocess.run([fdd, "adapt", "source.csv", "target.csv", "--workdir", "heart"], check=True)
accuracy = json.loads(Path("heart/result.json").read_text())["target_accuracy"]
assert accuracy > hospitals["label"][is_target].value_counts(normalize=True).max() + 0.1, accuracy
