# What `fdd adapt frozen=false` starts from: the paper's network, with a warm-up and estimated class shares.
# It needs an accelerator, and has not been tuned.
backbone: resnet50
image_size: 256
crop_size: 224
augment: crop_flip
network: {width: 1024, init: small_normal, norm_statistics: source}
method: jeffreys
eta: 1.0
class_shares: estimated
warmup: 0.25
reversal_max: 0.1
reversal_steps: 500
steps: 4000
batch_size: 32
optimizer: {learning_rate: 0.004, backbone_rate: 0.1, weight_decay: 0.0009}
per_method:
  jeffreys: {gammas: [0.5, 0.5]}
