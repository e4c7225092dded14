# Our recipe for digits, tuned on the targets' training splits. docs/best.md has its accuracy, time and hardware.
base: best/mnist_usps
source: usps
target: mnist
target_test: mnist:test
