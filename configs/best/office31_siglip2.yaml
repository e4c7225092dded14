# What `fdd adapt` does with photographs: a committee on frozen SigLIP 2 features, which also reads the class
# names. docs/best.md has its accuracy, time and hardware.
base: auto/photographs
source: office31/amazon
target: office31/webcam
