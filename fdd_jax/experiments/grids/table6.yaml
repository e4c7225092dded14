title: "Table 6: f-DD against f-DAL with implicit alignment"
columns:
  - {benchmark: office31, show: mean}
  - {benchmark: office_home, show: mean}
rows:
  "f-DAL, the better of the two":
    runs: [{method: fdal_pearson}, {method: fdal_js}]
    published: [89.5, 68.5]
  "f-DAL, Pearson, with implicit alignment":
    runs: [{method: fdal_pearson, sampler: implicit_alignment}]
    published: [89.2, 70.0]
  Jeffreys-DD:
    runs: [{method: jeffreys_shared}]
    published: [90.1, 70.2]
  f-DD (Best):
    runs: [{method: kl}, {method: chi2}, {method: jeffreys_shared}]
    published: [90.3, 70.2]
