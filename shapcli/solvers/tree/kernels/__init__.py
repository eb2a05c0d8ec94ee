"""The loops that Numba compiles. Only `build` imports them, and only when the cache lacks one.

Arrays arrive as bare pointers, so they have one axis and no length, and a kernel allocates nothing.
"""
