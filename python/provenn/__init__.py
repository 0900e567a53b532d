"""ProveNN, a verifier for neural networks and the systems they control."""
