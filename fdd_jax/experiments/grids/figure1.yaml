title: "Figure 1: f-DAL's discrepancy, with and without the absolute value"
kind: curves
seeds: [0]
columns:
  - {benchmark: office31, tasks: [A→D], show: tasks}
  - {benchmark: office_home, tasks: [Ar→Cl], show: tasks}
rows:
  "f-DAL, Pearson":
    runs: [{method: fdal_pearson}, {method: fdal_pearson, absolute: true}]
