# The published recipe: ResNet-50, fine-tuned. It needs an accelerator.
source: office31/amazon
target: office31/webcam
source_holdout: 0.0
backbone: resnet50
image_size: 256
crop_size: 224
augment: crop_flip
network: {width: 1024, init: small_normal}
method: kl
eta: 5.75
reversal_max: 0.1
reversal_steps: 1000
steps: 80000
batch_size: 32
evaluations: 40
log_every: 100
checkpoint_every: 2000
optimizer: {learning_rate: 0.004, schedule: inverse, backbone_rate: 0.1, weight_decay: 0.0009}
per_method:
  chi2: {eta: 1.75}
  opt_chi2: {eta: 1.75}
  jeffreys: {eta: 1.0, gammas: [3, 3]}
  jeffreys_shared: {eta: 1.0, gammas: [5.75, 1]}
  fdal_pearson: {eta: 4.0}
  fdal_js: {eta: 4.0}
  dann: {eta: 1.0, reversal_max: 1.0}
  mdd: {eta: 1.0}
  cdan: {eta: 1.0, reversal_max: 1.0}
  coral: {eta: 10.0}
  mmd: {eta: 1.0}
  mcc: {eta: 1.0}
  gaussian_kl: {eta: 0.01}
