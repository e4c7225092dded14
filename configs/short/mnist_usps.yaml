# The published method at a laptop's length. docs/results.md has its accuracy, time and hardware.
base: paper/mnist_usps
steps: 3000
batch_size: 64
evaluations: 5
log_every: 50
reversal_steps: 300
optimizer: {learning_rate: 0.03, schedule: cosine, weight_decay: 0.001}
