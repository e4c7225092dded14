# Our recipe for digits. Its accuracy is not yet measured.
base: short/mnist_usps
method: jeffreys
augment: warp
consistency: 1.0
network: {channel_dropout: 0.1, dropout: 0.3}
optimizer: {weight_decay: 0.0005}
steps: 6000
evaluations: 3
