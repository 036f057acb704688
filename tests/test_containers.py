"""What can be checked of the container files with no engine."""

import os
import re
import subprocess

import pytest
import yaml
from packaging.requirements import Requirement

from support.wheel import CHECKOUT, PROJECT

DOCKER = CHECKOUT / "docker"
SERVICES = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())["services"]


def pins(*paths):
    lines = [line for path in paths for line in path.read_text().splitlines() if not line.startswith("#")]
    return dict(line.split("==") for line in lines)


def test_the_lock_files_pin_every_dependency_within_its_bounds():
    locked = pins(DOCKER / "common.lock", DOCKER / "cuda.lock")
    for wanted in map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["ray"]):
        assert wanted.name in locked, "run scripts/lock"
        assert locked[wanted.name] in wanted.specifier, "run scripts/lock"


def test_both_images_get_the_same_torch():
    assert pins(CHECKOUT / "constraints.txt").items() <= pins(DOCKER / "cuda.lock").items()


def test_compose_publishes_ports_on_loopback_unless_told_otherwise():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert {re.sub(r"\$\{\w+:-(.*)\}", r"\1", port) for port in ports} == {
        "127.0.0.1:8420:8420",
        "127.0.0.1:1883:1883",
    }


@pytest.mark.parametrize(
    ("variables", "arguments", "commands"),
    [
        ({}, ["serve"], {"serve ray="}),
        ({"RAY_AUTH_TOKEN": "t"}, ["serve"], {"node --host box --cpus 0 ray=", "serve ray=box:6379"}),
        ({"RAY_AUTH_TOKEN": "t", "ODDWATCH_RAY": "head:1"}, ["serve"], {"serve ray=head:1"}),
        ({"RAY_AUTH_TOKEN": "t"}, ["node", "--join", "head:1"], {"node --join head:1 ray="}),
    ],
)
def test_the_entry_point_starts_a_ray_head_only_for_a_service_with_a_token_and_no_cluster(
    tmp_path, variables, arguments, commands
):
    for name, line in ("oddwatch", 'echo "$* ray=$ODDWATCH_RAY"'), ("hostname", "echo box"):
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.defpath}", "ODDWATCH_MODELS": str(tmp_path)} | variables
    output = subprocess.check_output([DOCKER / "entrypoint", *arguments], env=environment, text=True)
    assert set(output.splitlines()) == commands
