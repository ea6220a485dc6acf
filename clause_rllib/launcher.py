"""The only place that starts Ray. A local Ray listens on loopback alone and contacts nothing outside it."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from clause_env.errors import ClauseError

_OBJECT_STORE_BYTES = 2 << 30  # Ray would otherwise reserve 30% of the memory.


def prepare_environment() -> None:
    """Call this before Ray is imported: it reads these variables once."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Otherwise any Ray call, even in a destructor, starts a Ray of its own with the stock settings.
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
    os.environ.setdefault("RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO", "0")
    # Despite its name, this makes Ray bind to loopback on Linux too.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    constants = sys.modules.get("ray._private.ray_constants")
    if constants and constants.ENABLE_RAY_CLUSTER:
        raise ClauseError(
            "Ray was imported before the launcher could confine it to loopback; "
            "call clause_rllib.launcher.prepare_environment() before importing ray"
        )


@contextmanager
def ray_session(cpus: int | None = None) -> Iterator[None]:
    """Run the block with Ray: the one that this process is already connected to, or a new local one."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    prepare_environment()
    import ray
    from ray._private.node import Node

    try:
        # A head node's API server probes cloud metadata addresses even with the dashboard off, so it must not start.
        with patch.object(Node, "start_api_server", autospec=True):
            ray.init(
                "local",
                num_cpus=cpus,
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
        yield
    finally:
        ray.shutdown()
