"""Solvers: each turns a game into attributions."""
