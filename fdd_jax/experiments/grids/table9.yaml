title: "Table 9: χ²-DD with and without optimising t"
columns:
  - {benchmark: office31, tasks: [A→D], show: tasks}
  - {benchmark: office_home, tasks: [Ar→Cl], show: tasks}
rows:
  χ²-DD:
    runs: [{method: chi2}]
    published: [95.0±0.4, 55.2±0.3]
  Optχ²-DD:
    runs: [{method: opt_chi2}]
    published: [93.1±0.3, 53.9±0.3]
