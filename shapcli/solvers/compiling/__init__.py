"""Compiles and runs the kernels of the tree, parts and product solvers.

A kernel is a loop that Numba compiles, and that is imported only when the cache lacks it. Arrays reach it as bare
pointers, so they have one axis and no length, and it allocates nothing.
"""
