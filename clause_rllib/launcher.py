"""The only place that starts Ray or connects to it. A local Ray listens on loopback alone and contacts nothing else."""

from __future__ import annotations

import ipaddress
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from clause_env.errors import ClauseError

if TYPE_CHECKING:
    from ray.cluster_utils import Cluster

_OBJECT_STORE_BYTES = 2 << 30  # Ray would otherwise reserve 30% of the memory.
_CONNECT_SECONDS = 10
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


def prepare_environment(loopback: bool = True) -> None:
    """Ray reads these variables when it is imported, so a copy that it already has is changed too.

    Only other machines need `loopback=False`.
    """
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Otherwise any Ray call, even in a destructor, starts a Ray of its own with the stock settings.
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
    if hook := sys.modules.get("ray._private.auto_init_hook"):
        hook.enable_auto_connect = False  # type: ignore[attr-defined]
    os.environ.setdefault("RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO", "0")
    if not loopback:
        return
    # Despite its name, this makes Ray bind to loopback on Linux too.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    if constants := sys.modules.get("ray._private.ray_constants"):
        constants.ENABLE_RAY_CLUSTER = False  # type: ignore[attr-defined]


def start_ray(cpus: int | None = None, address: str | None = None) -> bool:
    """Start a local Ray, which ends with this process. False if the process is connected to one already.

    With `address`, which is HOST:PORT or "auto", it joins the cluster that this machine is a node of.
    """
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        return False
    prepare_environment(loopback=address is None or (address != "auto" and _peer(address).is_loopback))
    import ray

    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        with _no_api_server():
            if address is None:
                ray.init(
                    "local", num_cpus=cpus, include_dashboard=False, object_store_memory=_OBJECT_STORE_BYTES, **_QUIET
                )
            else:
                _join(address)
    except BaseException:
        ray.shutdown()
        raise
    # Ray's own handler prints a stack dump and aborts, so that nothing is cleaned up.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_terminate)
    return True


@contextmanager
def ray_session(cpus: int | None = None, address: str | None = None) -> Iterator[None]:
    """Run the block with Ray, as `start_ray` gives it. A Ray that this starts ends with the block."""
    started = start_ray(cpus, address)
    try:
        yield
    finally:
        if started:
            sys.modules["ray"].shutdown()


@contextmanager
def loopback_cluster(cpus: int) -> Iterator[Cluster]:
    """A head node on this machine, for trying out a cluster. `add_node` gives it more."""
    prepare_environment()
    from ray.cluster_utils import Cluster

    with _no_api_server():
        cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": cpus, "include_dashboard": False})
    try:
        yield cluster
    finally:
        cluster.shutdown()


def _no_api_server() -> AbstractContextManager:
    """A head node's API server probes cloud metadata addresses even with the dashboard off, so it must not start."""
    from ray._private.node import Node

    return patch.object(Node, "start_api_server", autospec=True)


def _peer(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Where the address leads. Ray itself would go on trying a wrong one for many minutes."""
    host, _, port = address.rpartition(":")
    if "/" in address or not host or not port.isdecimal() or int(port) > 65535:
        raise ClauseError(f"a Ray address is HOST:PORT or auto, given on a node of the cluster; got {address!r}")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS) as connection:
            return ipaddress.ip_address(connection.getpeername()[0])
    except OSError as error:
        raise ClauseError(f"cannot reach Ray at {address}: {error.strerror or error}") from error


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, **_QUIET)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        raise ClauseError(f"cannot join Ray at {address}: {str(error).strip().splitlines()[0]}") from error
