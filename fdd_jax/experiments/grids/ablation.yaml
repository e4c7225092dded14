title: What each part of our recipes adds
benchmarks:
  quick_digits:
    title: Digits
    configs: {short: 'best/{task}'}
    tasks:
      M→U: {config: mnist_usps, steps: 3000, evaluations: 3}
      U→M: {config: usps_mnist, steps: 3000, evaluations: 3}
columns:
  - {benchmark: quick_digits, show: tasks}
  - {benchmark: best_office31, show: mean}
  - {benchmark: best_office31_dinov2, show: mean}
seeds: [0, 1]
rows:
  Source only:
    runs: [{method: source_only, augment: none}]
  f-DD alone:
    runs: [{augment: none, centre_domains: false, consistency: 0, self_training: 0, class_shares: alike}]
  Everything:
    runs: [{}]
  Without f-DD:
    runs: [{eta: 0}]
  Without warps or centring:
    runs: [{augment: none, centre_domains: false}]
  Without consistency or self-training:
    runs: [{consistency: 0, self_training: 0}]
  Without correcting the guesses:
    runs: [{cluster_rounds: 0, neighbours: 0, joint_neighbours: 0, class_shares: alike}]
