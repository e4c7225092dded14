# From 5,000 MNIST digits to scikit-learn's 8×8 ones, with and without adaptation. It downloads nothing.
# It is a demonstration: these settings were picked by their score on this target.
base: short/mnist_usps
source: mnist5k
target: optdigits
target_test: null
source_holdout: 0.1
method: jeffreys
# The target's digits fill their frames, and MNIST's do not.
augment: warp_zoom
class_shares: equal
eta: 2.0
self_training: 1.0
warmup: 0.2
reversal_max: 1.0
steps: 1000
reversal_steps: 100
baseline: true
network: {width: 256, channel_dropout: 0.1}
