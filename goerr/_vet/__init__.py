"""`goerr vet`: reads source, and imports neither that source nor the rest of goerr.

- `command` runs a check, with `files`, `folders`, `settings` and `output`.
- `modules` finds and parses a file, `tree` indexes it, and `symbols` links names to variables.
- `names` says what an expression stands for, with `imports` and `classes`. It loads another module
  only when an answer depends on it.
- `program` collects one file's uses of goerr, and `check` runs the `rules` on those.
- The other modules answer questions that several rules share.
"""
