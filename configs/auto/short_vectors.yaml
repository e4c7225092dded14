# For tables and arrays of few columns. On those, a network's own guesses teach it nothing.
base: auto/vectors
network: {dropout: 0.1}
self_training: 0.0
