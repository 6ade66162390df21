#!/usr/bin/env bash
# Builds the demo's image and the starter's from their Dockerfiles. It needs no registry: the base is bootstrapped.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tools/install.sh
source tools/install.sh
[ "$(id -u)" = 0 ] || die "this needs root"
podman=tests/delivery/podman.sh

base=$(awk '$1 == "FROM" { print $3; exit }' deploy/Dockerfile)
if ! $podman image exists "$base"; then
  root=$(mktemp --directory -p /var/tmp)
  trap 'rm -rf --one-file-system "$root"' EXIT
  bootstrap trixie "$root/base" --variant minbase
  tar --create --directory "$root/base" . | $podman import --quiet - "$base"
fi

# Docker's format, since the other has no place for a health check.
build=("$podman" build --isolation chroot --pull=never --format docker)
"${build[@]}" -f deploy/Dockerfile -t dunlin-demo .
# Debian 12's Podman does not define BUILDPLATFORM.
"${build[@]}" -f deploy/Dockerfile --platform linux/arm64 --build-arg "BUILDPLATFORM=linux/$(dpkg --print-architecture)" \
  -t dunlin-demo-arm64 .
"${build[@]}" -f deploy/Dockerfile --target sdk -t dunlin-sdk .
"${build[@]}" -t dunlin-starter examples/starter
