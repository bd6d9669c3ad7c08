#!/bin/bash
# Builds a tarball, a .deb and an .rpm in target/dist, each with a Java runtime of its own.
# Needs a finished `mvn package`, and dpkg-deb, rpmbuild and objdump. They are for this machine's
# architecture.
# Usage: package.sh [TEMURIN_JDK]
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
fail() { echo "package.sh: $1" >&2 && exit 1; }

machine=$(uname -m)
dist=$PWD/target/dist
root=$dist/root
home=$root/usr/lib/gpu-audit

rm -rf "$dist"
mkdir -p "$root"/{usr/bin,usr/lib,etc/gpu-audit}
build/bundle.sh "$home" "$@"
version=$(target/gpu-audit/bin/gpu-audit --version | cut -d' ' -f2)

newest=$(find "$home" -type f \( -name '*.so' -o -perm -100 \) -exec objdump -T {} + 2>/dev/null |
  grep -o 'GLIBC_[0-9.]*' | sort -uV | tail -n 1 || true)
if [ -z "$newest" ] || [ "$(printf '%s\n' "$newest" GLIBC_2.28 | sort -V | tail -n 1)" != GLIBC_2.28 ]; then
  fail "the runtime needs ${newest:-an unknown glibc}, and RHEL 8 has 2.28"
fi

tar -C "$root/usr/lib" --owner=0 --group=0 -czf "$dist/gpu-audit-$version-linux-$machine.tar.gz" gpu-audit

mv "$home/share" "$root/usr/share"
gzip -9n "$root"/usr/share/man/man1/*
ln -s ../lib/gpu-audit/bin/gpu-audit "$root/usr/bin/gpu-audit"
install -D -m 644 -t "$root/usr/lib/systemd/system" packaging/gpu-audit-watch.service
sed 's/^[^#]/# &/' packaging/config.yaml >"$root/etc/gpu-audit/config.yaml"
summary="Proves that each job can reach only the GPUs it was given"
about="Compares a scheduler's allocations with what the kernel lets each job open."

cat >"$dist/gpu-audit.spec" <<SPEC
Name: gpu-audit
Version: $version
Release: 1
Summary: $summary
License: Apache-2.0 AND BSD-3-Clause AND EPL-2.0 AND MIT AND GPL-2.0-only WITH Classpath-exception-2.0
AutoReqProv: no
Suggests: clustershell
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio
%description
$about
%install
cp -a "$root/." %{buildroot}
%posttrans -p <lua>
os.execute("/usr/lib/gpu-audit/libexec/after-upgrade.sh")
%files
/usr/bin/gpu-audit
/usr/lib/gpu-audit
/usr/lib/systemd/system/gpu-audit-watch.service
/usr/share/bash-completion/completions/gpu-audit
/usr/share/man/man1/*
%dir /etc/gpu-audit
%config(noreplace) /etc/gpu-audit/config.yaml
SPEC
rpmbuild --quiet -bb --define "_topdir $dist/rpm" --define "_rpmdir $dist" \
  --define '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' "$dist/gpu-audit.spec"

mkdir "$root/DEBIAN"
# As a conffile, a changed example would stop the upgrade of each node that has a config, to ask.
rm "$root/etc/gpu-audit/config.yaml"
install -m 755 /dev/stdin "$root/DEBIAN/postinst" <<'SCRIPT'
#!/bin/sh
[ "$1" = configure ] || exit 0
umask 022
[ -n "${2-}" ] || [ -e /etc/gpu-audit/config.yaml ] ||
  sed 's/^[^#]/# &/' /usr/lib/gpu-audit/packaging/config.yaml >/etc/gpu-audit/config.yaml
/usr/lib/gpu-audit/libexec/after-upgrade.sh
SCRIPT
cat >"$root/DEBIAN/control" <<CONTROL
Package: gpu-audit
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: gpu-audit maintainers
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: libc6 (>= 2.28)
Suggests: clustershell
Section: admin
Priority: optional
Description: $summary
 $about
CONTROL
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$dist" >/dev/null
rm -rf "$root" "$dist/rpm" "$dist/gpu-audit.spec"

[ -z "$(find "$dist" -type f -size +60000000c)" ] || fail "a package is over 60 MB"
ls -l "$dist"
echo "The newest symbol needed is $newest."
