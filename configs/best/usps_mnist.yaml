# Our recipe for digits. docs/results.md has its accuracy, time and hardware.
base: best/mnist_usps
source: usps
target: mnist
target_test: mnist:test
