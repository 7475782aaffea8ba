"""Training of the network with PyTorch."""
