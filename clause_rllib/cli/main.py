"""The entry point. Each command's module is imported only when it runs, so that `--help` is instant."""

from __future__ import annotations

import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from clause_rllib.cli.arguments import parse


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(sys.argv[1:] if arguments is None else arguments)
    _log_to_stderr()
    _prepare_terminal()
    from clause_env.errors import ClauseError

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        importlib.import_module(f"clause_rllib.cli.{options.module}").run(options)
    except (ClauseError, OSError) as error:
        print(f"clause: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("clause: interrupted", file=sys.stderr)
        return 130
    return 0


def _prepare_terminal() -> None:
    # Bytes that are not text then fail their own question alone, and any name can be printed.
    for stream, errors in ((sys.stdin, "surrogateescape"), (sys.stdout, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=errors)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if os.environ.get("HF_HUB_OFFLINE"):  # Otherwise the client's warnings explain why it waits.
        os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def _log_to_stderr() -> None:
    for logger in map(logging.getLogger, ("clause_env", "clause_rllib")):
        logger.handlers = [logging.StreamHandler()]
        logger.setLevel(logging.INFO)
        logger.propagate = False


if __name__ == "__main__":
    sys.exit(main())
