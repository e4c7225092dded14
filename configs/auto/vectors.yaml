# What `fdd adapt` and FDDClassifier start from for tables and arrays. Their length grows with the source.
method: jeffreys
eta: 0.5
gammas: [0.5, 0.5]
steps: 400
log_every: 20
evaluations: 5
network: {width: 128}
per_method:
  gaussian_kl: {eta: 0.01}
self_training: 0.5
class_shares: estimated
warmup: 0.25
