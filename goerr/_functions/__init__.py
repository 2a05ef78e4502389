"""Scopes for functions and blocks, on both paths, and the boundaries built on them."""
