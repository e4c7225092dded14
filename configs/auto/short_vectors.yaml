# For tables and arrays of few columns, whose rules take longer to learn, in steps that cost little.
base: auto/vectors
network: {dropout: 0.1}
steps: 2400
log_every: 75
