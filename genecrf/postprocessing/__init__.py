"""Steps that change genes after decoding."""
