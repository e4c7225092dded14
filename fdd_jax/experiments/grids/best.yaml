title: Our recipes
columns:
  - {benchmark: best_digits, show: tasks}
  - {benchmark: best_office31}
  - {benchmark: best_office31_dinov2}
rows:
  best/: {runs: [{}]}
