# What `fdd adapt` starts from for images, unless they are small and grey.
base: auto/vectors
backbone: dinov2_small
frozen: true
centre_domains: true
network: {width: 256, unit_length: true}
