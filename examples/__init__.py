"""Example programs. Run each from the root of the repository, as its docstring shows."""
