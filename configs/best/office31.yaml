# Our recipe on frozen ResNet-50 features. Its accuracy is not yet measured.
# It assumes that both domains have like class shares, as Office-31's do.
base: short/office31
method: jeffreys
centre_domains: true
information: 0.5
