# The published recipe. docs/results.md has its accuracy, time and hardware.
base: paper/digits
source: usps
target: mnist
target_test: mnist:test
batch_size: 64
optimizer: {halve_every: 18000, weight_decay: 0.0005}
