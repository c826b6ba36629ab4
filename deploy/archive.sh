#!/bin/sh
# deploy/archive.sh DIR/sdgate FILE.tar.gz packs a binary with the manual, and all that the manual links to.
set -eu

if [ $# != 2 ] || [ "$(basename "$1")" != sdgate ]; then
	echo "usage: deploy/archive.sh DIR/sdgate FILE.tar.gz" >&2
	exit 2
fi
binaries=$(cd "$(dirname "$1")" && pwd)
archive=$(cd "$(dirname "$2")" && pwd)/$(basename "$2")
cd "$(dirname "$0")/.."

# The files of deploy are named one by one, since deploy/config may hold someone's secrets.
tar -czf "$archive" README.md docs helm/sdgate \
	deploy/alerts.yaml deploy/dashboard.json deploy/sdgate.example.yaml deploy/sdgate.service \
	deploy/compose.yaml deploy/nats.conf deploy/nats.yaml deploy/nats-move.yaml deploy/nats-values.yaml \
	-C "$binaries" sdgate
