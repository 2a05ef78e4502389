"""Random programs, run by real Go and by goerr. `python -m tests.oracle -h` has the commands."""
