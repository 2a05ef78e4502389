"""A FastAPI service whose accounts balance, whatever happens to a request.

python -m examples.bank bank.db [--port 8000]
curl localhost:8000/transfers --json '{"reference": "rent", "payer": 1, "payee": 2, "amount": 50}'
"""
