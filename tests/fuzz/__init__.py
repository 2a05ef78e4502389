"""Random functions over Python's syntax, which must behave alike on both paths."""
