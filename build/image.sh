#!/bin/bash
# Builds a container image as an OCI archive in target/image, with no daemon, registry or root.
# It holds the install, its Java runtime, the C library under that, and BusyBox for the launcher.
# Needs a finished `mvn package`, a Temurin JDK and a static BusyBox. It is for this machine's architecture.
# Usage: image.sh [NAME:TAG [TEMURIN_JDK]]
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
fail() { echo "image.sh: $1" >&2 && exit 1; }

case $(uname -m) in
  x86_64) architecture=amd64 ;;
  aarch64) architecture=arm64 ;;
  *) fail "there is no image for $(uname -m)" ;;
esac
busybox=$(command -v busybox) || fail "BusyBox is not installed; on Debian it is busybox-static"
[[ ${1:-a:b} =~ ^[a-zA-Z0-9][a-zA-Z0-9._:/-]*:[a-zA-Z0-9_][a-zA-Z0-9_.-]*$ ]] || fail "$1 is not a NAME:TAG"

out=$PWD/target/image
root=$out/root
layout=$out/layout
rm -rf "$out"
mkdir -p "$root"/{usr/{bin,lib},etc/gpu-audit,run,var/lib/gpu-audit} "$layout/blobs/sha256"
mkdir -m 1777 "$root/tmp"
build/bundle.sh "$root/usr/lib/gpu-audit" "${@:2}"
version=$(target/gpu-audit/bin/gpu-audit --version | cut -d' ' -f2)
name=${1:-localhost/gpu-audit:$version}
rm -rf "$root"/usr/lib/gpu-audit/{share,packaging}
ln -s ../lib/gpu-audit/bin/gpu-audit "$root/usr/bin/gpu-audit"
ln -s usr/bin "$root/bin"
echo 'root:x:0:0::/:/bin/sh' >"$root/etc/passwd"

cp "$busybox" "$root/usr/bin/busybox"
# The launcher's tools, and what `kubectl cp` needs.
for tool in sh cat env head readlink tar; do ln -s busybox "$root/usr/bin/$tool"; done
{
  LD_LIBRARY_PATH=$root/usr/lib/gpu-audit/runtime/lib/server \
    find "$root" -type f \( -name '*.so' -o -name java -o -name busybox \) -exec ldd {} \; 2>/dev/null |
    grep -o '/[^ ]* (' | cut -d' ' -f1 | grep -vF "$root/"
  # The launcher asks for this locale, so that file names are UTF-8.
  ls -d /usr/lib/locale/C.[uU]* /usr/share/{doc/{libc6,busybox*}/copyright,licenses/{glibc,busybox}} 2>/dev/null || true
} | sort -u | xargs cp -RL --parents -t "$root"

# Moves a file into the layout, and prints its descriptor without the closing brace.
blob() { # FILE MEDIA_TYPE
  printf '{"mediaType":"application/vnd.oci.image.%s","digest":"sha256:%s","size":%s' "$2" "$(digest "$1")" "$(stat -c %s "$1")"
  cp "$1" "$layout/blobs/sha256/$(digest "$1")"
}
digest() { sha256sum <"$1" | cut -d' ' -f1; }

cd "$out"
tar -C root --sort=name --numeric-owner --owner=0 --group=0 -cf layer .
gzip -nk layer
cat >config <<JSON
{"architecture":"$architecture","os":"linux","created":"$(date -u +%FT%TZ)",
 "config":{"Entrypoint":["/usr/bin/gpu-audit"],"Cmd":["scan"],"Env":["PATH=/usr/bin"],
  "Labels":{"org.opencontainers.image.title":"gpu-audit","org.opencontainers.image.version":"$version"}},
 "rootfs":{"type":"layers","diff_ids":["sha256:$(digest layer)"]}}
JSON
cat >manifest <<JSON
{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json",
 "config":$(blob config config.v1+json)},"layers":[$(blob layer.gz layer.v1.tar+gzip)}]}
JSON
cat >layout/index.json <<JSON
{"schemaVersion":2,"manifests":[$(blob manifest manifest.v1+json),
 "annotations":{"io.containerd.image.name":"$name","org.opencontainers.image.ref.name":"$name"}}]}
JSON
echo '{"imageLayoutVersion":"1.0.0"}' >layout/oci-layout
# What `docker load` reads before Docker 25.
cat >layout/manifest.json <<JSON
[{"Config":"blobs/sha256/$(digest config)","RepoTags":["$name"],"Layers":["blobs/sha256/$(digest layer.gz)"]}]
JSON
tar -C layout --numeric-owner --owner=0 --group=0 -cf gpu-audit.tar oci-layout index.json manifest.json blobs
echo "$name is in $out/gpu-audit.tar: $(du -m gpu-audit.tar | cut -f1) MiB, and $(du -m layer | cut -f1) MiB unpacked."
rm -rf root layout layer layer.gz config manifest
