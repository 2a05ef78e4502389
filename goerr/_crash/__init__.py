"""Reports and the crash: what is printed, and how the process ends."""
