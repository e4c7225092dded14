title: "Table 4: KL-DD with and without optimising t"
columns:
  - {benchmark: office31, show: mean}
  - {benchmark: office_home, show: mean}
  - {benchmark: digits, show: mean}
rows:
  KL-DD:
    runs: [{method: kl}]
    published: [89.8, 69.4, 96.9]
  OptKL-DD:
    runs: [{method: opt_kl}]
    published: [89.6, 69.2, 96.5]
