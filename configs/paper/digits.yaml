# What the two digit tasks share (Wang and Mao 2024).
source_holdout: 0.0
backbone: lenet
image_size: 28
channels: 1
network: {width: 500, activation: leaky_relu}
method: kl
eta: 0.75
reversal_max: 0.6
reversal_steps: 3000
steps: 90000
evaluations: 30
log_every: 100
checkpoint_every: 3000
optimizer: {learning_rate: 0.01, schedule: halving}
per_method:
  jeffreys: {eta: 1.0, gammas: [0.5, 0.5]}
  jeffreys_shared: {eta: 1.0, gammas: [0.55, 0.01]}
  fdal_pearson: {eta: 0.5}
  fdal_js: {eta: 0.5}
  dann: {eta: 1.0, reversal_max: 1.0}
  mdd: {eta: 1.0, reversal_max: 0.1}
  cdan: {eta: 1.0, reversal_max: 1.0}
  coral: {eta: 10.0}
  mmd: {eta: 1.0}
  mcc: {eta: 1.0}
  gaussian_kl: {eta: 0.01}
