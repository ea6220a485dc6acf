import ipaddress
import re

import psutil


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_ray_listens_and_connects_on_loopback_alone(world_training):
    finished = world_training[1]
    assert any("raylet" in command for command in finished.family.values())
    assert finished.addresses
    assert [address for address in finished.addresses if not is_loopback(address)] == []


def test_the_api_server_that_probes_cloud_metadata_never_starts(world_training):
    assert not [command for command in world_training[1].family.values() if "dashboard/dashboard.py" in command]


def test_no_ray_process_outlives_training(world_training):
    _, alive = psutil.wait_procs(list(world_training[1].family), timeout=20)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_a_normal_run_prints_nothing_but_its_own_progress(world_training):
    # Ray also says where it keeps its token, the first time that it starts on a machine.
    own = re.compile(r"Read world|Warm start| *\d+ s, iteration|Trained for|.*Generated new authentication token")
    assert [line for line in world_training[1].stderr.splitlines() if not own.match(line)] == []
