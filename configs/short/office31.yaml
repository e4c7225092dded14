# The published method on frozen ResNet-50 features. docs/results.md has its accuracy, time and hardware.
source: office31/amazon
target: office31/webcam
source_holdout: 0.0
backbone: resnet50
frozen: true
network: {width: 256, dropout: 0.3, unit_length: true}
method: kl
eta: 1.0
reversal_max: 0.3
reversal_steps: 60
steps: 600
batch_size: 64
evaluations: 6
log_every: 10
optimizer: {learning_rate: 0.03, weight_decay: 0.001}
per_method:
  jeffreys: {gammas: [0.5, 0.5]}
  jeffreys_shared: {gammas: [5.75, 1]}
  # At eta 1, and for DANN also with target rows in batch norm, these two end below source_only.
  dann: {eta: 0.25, reversal_max: 1.0, network: {norm_statistics: source}}
  mdd: {eta: 0.25}
  cdan: {eta: 1.0, reversal_max: 1.0, network: {norm_statistics: source}}
  coral: {eta: 10.0}
  mmd: {eta: 1.0}
  mcc: {eta: 1.0}
  gaussian_kl: {eta: 0.01}
