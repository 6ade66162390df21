#!/usr/bin/env bash
# Podman, with a store of its own in .deps/, and settings that need no systemd.
store=$(realpath "$(dirname "$0")/../..")/.deps/podman
CONTAINERS_CONF=$(realpath "$(dirname "$0")/containers.conf") exec podman --root "$store/root" --runroot /run/dunlin-podman "$@"
