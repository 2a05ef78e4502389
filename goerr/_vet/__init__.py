"""`goerr vet`: reads source, and imports neither that source nor the rest of goerr.

The `command` lists `files`, reads their `settings` and prints its `output`. To `check` a file,
`modules` parses it into a `tree` with its `symbols`, `program` collects its uses of goerr, and the
`rules` look at those. `names`, with `imports` and `classes`, says what an expression stands for,
and loads other modules only as that needs them.
"""
