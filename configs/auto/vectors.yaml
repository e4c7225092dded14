# What `fdd adapt` and FDDClassifier start from for tables and arrays. They lengthen it for a large source.
network: {width: 128, dropout: 0.3, norm_statistics: source}
method: jeffreys
eta: 0.5
gammas: [0.5, 0.5]
class_shares: estimated
least_margin: 0.23
self_training: 0.5
warmup: 0.25
steps: 800
log_every: 25
evaluations: 4
per_method:
  gaussian_kl: {eta: 0.01}
