#!/bin/sh
# Creates the namespace, and waits until the server knows it. Forgehand adds its search attributes itself.
set -eu
temporal operator namespace describe --namespace default >/dev/null 2>&1 ||
  temporal operator namespace create --namespace default --retention 720h

for _ in $(seq 30); do
  temporal operator search-attribute list --namespace default >/dev/null && exit
  sleep 2
done
exit 1
