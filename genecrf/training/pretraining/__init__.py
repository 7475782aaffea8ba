"""Pretraining of the bundled networks on a GPU. It needs PyTorch and CuPy."""
