# Our recipe on frozen ResNet-50 features, tuned on all six tasks. docs/best.md has its accuracy, time and hardware.
# It assumes that both domains have like class shares, as Office-31's do.
base: short/office31
method: jeffreys
centre_domains: true
warmup: 0.15
self_training: 1.0
cluster_rounds: 10
joint_neighbours: 10
