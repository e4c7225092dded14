# What `fdd adapt` and FDDClassifier start from for tables and arrays. They lengthen it for a large source.
members: [linear, trees, network]
network: {width: 128, dropout: 0.3, norm_statistics: source}
method: jeffreys
eta: 0.5
class_shares: estimated
self_training: 0.5
warmup: 0.25
steps: 800
log_every: 25
evaluations: 4
per_method:
  jeffreys: {gammas: [0.5, 0.5]}
  gaussian_kl: {eta: 0.01}
