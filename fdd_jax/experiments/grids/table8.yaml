title: "Table 8: KL-DD's weight on Office-Home"
columns:
  - {benchmark: office_home, tasks: [Ar→Cl, Pr→Rw], show: tasks}
rows:
  η = 3:
    runs: [{method: kl, eta: 3}]
    published: [55.3±0.4, 80.7±0.1]
  η = 3.75:
    runs: [{method: kl, eta: 3.75}]
    published: [54.9±0.2, 80.8±0.2]
  η = 4.5:
    runs: [{method: kl, eta: 4.5}]
    published: [55.3±0.1, 80.9±0.1]
