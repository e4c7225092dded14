title: "Figure 4: t-SNE of the adapted features"
kind: tsne
columns:
  - {benchmark: digits, tasks: [U→M], show: tasks}
rows:
  f-DAL:
    runs: [{method: fdal_pearson}]
  χ²-DD:
    runs: [{method: chi2}]
  KL-DD:
    runs: [{method: kl}]
  Jeffreys-DD:
    runs: [{method: jeffreys_shared}]
