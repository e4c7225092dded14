# What `fdd adapt` starts from for images, unless they are small and grey.
base: auto/vectors
backbone: siglip2_base
frozen: true
centre_domains: true
network: {width: 256, unit_length: true}
