# From 5,000 MNIST digits to scikit-learn's 8×8 ones, with and without adaptation. It downloads nothing.
base: short/mnist_usps
source: mnist5k
target: optdigits
target_test: null
source_holdout: 0.1
method: jeffreys
augment: warp
consistency: 1.0
steps: 1000
reversal_steps: 100
baseline: true
network: {width: 256, channel_dropout: 0.1}
