# Our recipe for digits. Its accuracy is not yet measured.
base: best/mnist_usps
source: usps
target: mnist
target_test: mnist:test
