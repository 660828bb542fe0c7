#!/bin/sh
# Usage: offline.sh COMMAND...
# Runs a command in a network namespace of its own, which has only the loopback interface.
set -eu

loopback='PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"'
if [ "$(id -u)" -eq 0 ]; then
    exec unshare --net sh -c "$loopback" sh "$@"
fi
# Only root may bring the interface up. The command then runs as the caller again.
exec unshare --map-root-user --net sh -c "$loopback" sh \
    unshare --map-user="$(id -u)" --map-group="$(id -g)" "$@"
