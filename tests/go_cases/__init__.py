"""The situations that Go's own tests cover. Each docstring names where Go has it."""
