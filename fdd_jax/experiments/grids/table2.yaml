title: "Table 2: accuracy on Office-Home"
columns:
  - {benchmark: office_home}
rows:
  Source only:
    runs: [{method: source_only}]
    published: [34.9, 50.0, 58.0, 37.4, 41.9, 46.2, 38.5, 31.2, 60.4, 53.9, 41.2, 59.9, 46.1]
  DANN:
    runs: [{method: dann}]
    published: [45.6, 59.3, 70.1, 47.0, 58.5, 60.9, 46.1, 43.7, 68.5, 63.2, 51.8, 76.8, 57.6]
  MDD:
    runs: [{method: mdd}]
    published: [54.9, 73.7, 77.8, 60.0, 71.4, 71.8, 61.2, 53.6, 78.1, 72.5, 60.2, 82.3, 68.1]
  "f-DAL, Pearson":
    runs: [{method: fdal_pearson}]
  "f-DAL, Jensen-Shannon":
    runs: [{method: fdal_js}]
  "f-DAL, the better of the two":
    runs: [{method: fdal_pearson}, {method: fdal_js}]
    published: [54.7, 71.7, 77.8, 61.0, 72.6, 72.2, 60.8, 53.4, 80.0, 73.3, 60.6, 83.8, 68.5]
  KL-DD:
    runs: [{method: kl}]
    published: [55.3, 70.8, 78.6, 62.6, 73.8, 73.6, 62.7, 53.4, 80.9, 75.2, 61.3, 84.2, 69.4]
  χ²-DD:
    runs: [{method: chi2}]
    published: [55.2, 68.9, 79.0, 62.3, 73.7, 73.4, 62.5, 53.6, 81.3, 74.8, 61.0, 84.1, 69.2]
  Jeffreys-DD:
    runs: [{method: jeffreys_shared}]
    published: [55.5, 74.9, 79.5, 64.3, 73.8, 73.9, 63.9, 54.7, 81.3, 75.2, 61.6, 84.2, 70.2]
  "Jeffreys-DD, mirrored":
    runs: [{method: jeffreys}]
