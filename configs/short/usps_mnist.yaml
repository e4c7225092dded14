# The published method at a laptop's length. docs/results.md has its accuracy, time and hardware.
base: short/mnist_usps
source: usps
target: mnist
target_test: mnist:test
