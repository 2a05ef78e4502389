"""`goerr vet`: reads source, and imports neither that source nor the rest of goerr.

A file passes through `tree` (one walk that indexes it), `names` (what each name stands for),
`program` (its scopes and deferred calls) and then the `rules`.
"""
