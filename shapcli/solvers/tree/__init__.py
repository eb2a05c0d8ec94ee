"""Exact Shapley values of tree ensembles. The loops are in `kernels`, and the modules here drive them."""
