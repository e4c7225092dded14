# Our recipe for digits, tuned on the targets' training splits. docs/best.md has its accuracy, time and hardware.
# It assumes that both domains have like class shares.
base: short/mnist_usps
method: jeffreys
augment: warp
consistency: 1.0
confidence: 0.7
perturbation: 0.64
# Without a warm-up, consistency at this confidence can merge classes for good.
warmup: 0.04
network: {width: 256, channel_dropout: 0.0, dropout: 0.1}
optimizer: {weight_decay: 0.0005}
steps: 12000
evaluations: 6
log_every: 100
checkpoint_every: 4000
