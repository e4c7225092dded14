# The published recipe. docs/results.md has its accuracy, time and hardware.
base: paper/digits
source: mnist
target: usps
target_test: usps:test
batch_size: 128
optimizer: {halve_every: 15000, weight_decay: 0.002}
