title: Our recipes
columns:
  - {benchmark: best_digits, show: tasks}
  - {benchmark: best_office31, show: mean}
  - {benchmark: best_office31, show: tasks}
  - {benchmark: best_office31_dinov2, show: mean}
  - {benchmark: best_office31_dinov2, show: tasks}
  - {benchmark: best_office31_siglip2, show: mean}
  - {benchmark: best_office31_siglip2, show: tasks}
rows:
  best/: {runs: [{}]}
