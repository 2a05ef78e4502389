"""Go's unwinding rules. Nothing here imports the rest of goerr."""
