title: "Table 7: KL-DD's weight on Office-31"
columns:
  - {benchmark: office31, tasks: [A→D, W→A], show: tasks}
rows:
  η = 3.75:
    runs: [{method: kl, eta: 3.75}]
    published: [95.5±0.7, 74.5±0.1]
  η = 4.5:
    runs: [{method: kl, eta: 4.5}]
    published: [95.4±0.4, 74.6±0.7]
  η = 5.5:
    runs: [{method: kl, eta: 5.5}]
    published: [95.4±0.7, 74.6±0.4]
  η = 5.75:
    runs: [{method: kl, eta: 5.75}]
    published: [95.9±0.6, 74.5±0.5]
