title: "Table 1: accuracy on Office-31"
columns:
  - {benchmark: office31}
rows:
  Source only:
    runs: [{method: source_only}]
    published: [68.4±0.2, 96.7±0.1, 99.3±0.1, 68.9±0.2, 62.5±0.3, 60.7±0.3, 76.1]
  DANN:
    runs: [{method: dann}]
    published: [82.0±0.4, 96.9±0.2, 99.1±0.1, 79.7±0.4, 68.2±0.4, 67.4±0.5, 82.2]
  Deep CORAL:
    runs: [{method: coral}]
  MMD (DAN):
    runs: [{method: mmd}]
  CDAN:
    runs: [{method: cdan}]
  MCC:
    runs: [{method: mcc}]
  MDD:
    runs: [{method: mdd}]
    published: [94.5±0.3, 98.4±0.1, 100.0±0.0, 93.5±0.2, 74.6±0.3, 72.2±0.1, 88.9]
  Gaussian KL:
    runs: [{method: gaussian_kl}]
    published: [87.9±0.4, 99.0±0.2, 100.0±0.0, 85.6±0.6, 70.1±1.1, 69.3±0.7, 85.3]
  "f-DAL, Pearson":
    runs: [{method: fdal_pearson}]
  "f-DAL, Jensen-Shannon":
    runs: [{method: fdal_js}]
  "f-DAL, the better of the two":
    runs: [{method: fdal_pearson}, {method: fdal_js}]
    published: [95.4±0.7, 98.8±0.1, 100.0±0.0, 93.8±0.4, 74.9±1.5, 74.2±0.5, 89.5]
  KL-DD:
    runs: [{method: kl}]
    published: [94.9±0.7, 98.7±0.1, 100.0±0.0, 95.9±0.6, 74.6±0.9, 74.6±0.7, 89.8]
  χ²-DD:
    runs: [{method: chi2}]
    published: [95.3±0.2, 98.7±0.1, 100.0±0.0, 95.0±0.4, 73.7±0.5, 75.6±0.2, 89.7]
  Jeffreys-DD:
    runs: [{method: jeffreys_shared}]
    published: [94.9±0.7, 99.1±0.2, 100.0±0.0, 95.9±0.6, 76.0±0.5, 74.6±0.7, 90.1]
  "Jeffreys-DD, mirrored":
    runs: [{method: jeffreys}]
