#!/bin/bash
# Unpacks NVIDIA's real nvidia-modprobe, from Debian's contrib. It is kept between runs, and only a
# lab node makes it setuid.
set -euo pipefail
target=/var/cache/gpu-audit-lab/nvidia-modprobe
[ ! -x $target ] || exit 0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial "${target%/*}"
echo 'deb http://deb.debian.org/debian trixie contrib' >sources.list
# A private apt state, so that the machine's own sources stay as they are.
apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$work/lists"
  -o "Dir::Cache=$work" -o APT::Sandbox::User=root)
"${apt[@]}" update
"${apt[@]}" download nvidia-modprobe
dpkg-deb -x nvidia-modprobe_*.deb .
install -m 755 usr/bin/nvidia-modprobe $target
