"""The entry point. Each command's module is imported only when it runs, so that `--help` is instant."""

from __future__ import annotations

import importlib
import logging
import signal
import sys
from collections.abc import Sequence

from clause_rllib.cli.arguments import build_parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    from clause_env.errors import ClauseError

    _log_to_stderr()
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


def _log_to_stderr() -> None:
    for logger in map(logging.getLogger, ("clause_env", "clause_rllib")):
        logger.handlers = [logging.StreamHandler()]
        logger.setLevel(logging.INFO)
        logger.propagate = False


if __name__ == "__main__":
    sys.exit(main())
