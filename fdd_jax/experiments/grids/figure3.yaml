title: "Figure 3: f-DD, with and without the absolute value"
kind: curves
seeds: [0]
columns:
  - {benchmark: office31, tasks: [A→D], show: tasks}
  - {benchmark: office_home, tasks: [Ar→Cl], show: tasks}
rows:
  KL-DD:
    runs: [{method: kl}, {method: kl, absolute: true}]
  χ²-DD:
    runs: [{method: chi2}, {method: chi2, absolute: true}]
