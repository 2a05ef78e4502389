"""Serve the bank on loopback until Ctrl-C or SIGTERM."""

import argparse

import uvicorn

from examples.bank.service import app
from goerr import run


async def main() -> None:
    parser = argparse.ArgumentParser("python -m examples.bank", description=__doc__)
    parser.add_argument("database", help="a SQLite file, created if need be")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--grace", type=int, default=10, help="seconds for requests at shutdown")
    arguments = parser.parse_args()

    app.state.database = arguments.database
    config = uvicorn.Config(
        app, port=arguments.port, access_log=False, timeout_graceful_shutdown=arguments.grace
    )
    await uvicorn.Server(config).serve()


if __name__ == "__main__":
    run(main)
