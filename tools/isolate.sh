#!/usr/bin/env bash
# isolate.sh COMMAND...: runs it in a new network namespace, which has loopback alone.
#
# The kernel's table of connections is sized for far fewer than two million sockets. A namespace can have one of its
# own, of a size that its parent sets; so there are two namespaces, and the setting is made in the outer one.
set -euo pipefail
outer=(unshare --net)
[ "$(id -u)" = 0 ] || outer+=(--map-root-user)
# shellcheck disable=SC2016  # the inner shells expand these
exec "${outer[@]}" sh -ec '
  echo 2097152 >/proc/sys/net/ipv4/tcp_child_ehash_entries
  exec unshare --net sh -ec "ip link set lo up; exec \"\$@\"" inner "$@"' outer "$@"
