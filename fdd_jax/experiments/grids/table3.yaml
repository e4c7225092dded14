title: "Table 3: accuracy on digits"
columns:
  - {benchmark: digits}
rows:
  Source only:
    runs: [{method: source_only}]
  DANN:
    runs: [{method: dann}]
    published: [91.8, 94.7, 93.3]
  Deep CORAL:
    runs: [{method: coral}]
  MMD (DAN):
    runs: [{method: mmd}]
  CDAN:
    runs: [{method: cdan}]
  MCC:
    runs: [{method: mcc}]
  f-DAL:
    runs: [{method: fdal_pearson}]
    published: [95.3, 97.3, 96.3]
  KL-DD:
    runs: [{method: kl}]
    published: [95.7, 98.1, 96.9]
  χ²-DD:
    runs: [{method: chi2}]
    published: [95.4, 97.3, 96.4]
  Jeffreys-DD:
    runs: [{method: jeffreys_shared}]
    published: [95.9, 98.3, 97.1]
  "Jeffreys-DD, mirrored":
    runs: [{method: jeffreys}]
