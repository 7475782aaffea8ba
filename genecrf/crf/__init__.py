"""The conditional random field: grammar, score columns, length scores and lattice."""
