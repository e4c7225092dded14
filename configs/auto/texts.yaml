# For free text alone, read by a pretrained encoder. A new topic moves all of its vectors the same way, and an
# uncentred network takes that for a class.
base: auto/vectors
centre_domains: true
