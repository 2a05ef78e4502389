- id: goerr-vet
  name: goerr vet
  description: Find mistakes in the use of defer, recover, goroutines and boundaries.
  entry: goerr vet
  language: python
  types: [python]
  require_serial: true  # One process parses each imported module once.
