# The published recipe: ResNet-50, fine-tuned. It needs an accelerator.
base: paper/office31
source: office_home/art
target: office_home/clipart
per_method:
  kl: {eta: 3.75}
  reverse_kl: {eta: 3.75}
  opt_kl: {eta: 3.75}
  chi2: {eta: 3.75}
  opt_chi2: {eta: 3.75}
  jeffreys: {gammas: [3, 1]}
  jeffreys_shared: {gammas: [3, 1]}
