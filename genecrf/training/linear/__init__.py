"""Training of linear scorers with L-BFGS."""
