# What `fdd adapt` starts from for small grey images, such as digits.
backbone: lenet
image_size: 28
channels: 1
augment: warp
network: {width: 256, activation: leaky_relu, channel_dropout: 0.1, norm_statistics: source}
method: jeffreys
eta: 0.5
self_training: 0.5
class_shares: estimated
warmup: 0.125
reversal_max: 0.6
reversal_steps: 200
steps: 2000
evaluations: 4
per_method:
  jeffreys: {gammas: [0.5, 0.5]}
