#!/usr/bin/env bash
# Usage: boot.sh FOLDER
#
# Builds the package from a clone of the last commit, and has guest.sh try it in a virtual Debian 12
# with no network. FOLDER keeps what does not change from run to run. Run it as root.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
kept=$(realpath "$1")
url=file://$(realpath "$here/../..")
readonly release_0_2_0=7f572ec

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# package COMMIT FILE
package() {
  git -c safe.directory='*' clone --quiet "$url" "$work/clone"
  git -C "$work/clone" checkout --quiet "$1"
  "$work/clone/scripts/package"
  mv "$work"/clone/build/weeklyd_*.deb "$2"
  rm -rf "$work/clone"
}

commit=$(git -c safe.directory='*' -C "$here" rev-parse HEAD)
new=$kept/weeklyd-$commit.deb
old=$kept/weeklyd-0.2.0.deb
[[ -e $new ]] || package "$commit" "$new"
# That release was built with Debian's own compiler.
[[ -e $old ]] || CC=/usr/bin/gcc CXX=/usr/bin/g++ package $release_0_2_0 "$old"

lintian --allow-root --fail-on error "$new"
echo "passed: lintian"

image=$kept/image
if [[ ! -e $image/vmlinuz ]]; then
  rm -rf "$image"
  mmdebstrap --quiet --variant=minbase bookworm "$image" \
    --include=systemd-sysv,udev,dbus,linux-image-cloud-amd64,mariadb-server,openssl,curl \
    --include="$(for deb in "$old" "$new"; do dpkg-deb -f "$deb" Depends; done | sed 's/([^)]*)//g' | paste -sd,)"
fi
install -D "$here/guest.sh" "$image/opt/test/guest.sh"
cp "$old" "$image/opt/test/old.deb"
cp "$new" "$image/opt/test/new.deb"
printf '[mariadb]\nsocket = /tmp/mysql.sock\nskip-name-resolve\n[client]\nsocket = /tmp/mysql.sock\n' \
  >"$image/etc/mysql/mariadb.conf.d/99-test.cnf"
cat >"$image/etc/systemd/system/guest.service" <<END
[Unit]
After=mariadb.service
FailureAction=poweroff
[Service]
ExecStart=/opt/test/guest.sh
StandardOutput=append:/dev/ttyS1
END
ln -sf ../guest.service "$image/etc/systemd/system/multi-user.target.wants"
mke2fs -q -t ext4 -d "$image" "$work/disk" 3G

timeout 40m qemu-system-x86_64 -m 2G -smp 2 -nic none -display none \
  -kernel "$image/vmlinuz" -initrd "$image/initrd.img" -append 'root=/dev/vda rw console=ttyS0' \
  -drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" \
  -serial "file:$kept/console.log" -serial "file:$kept/guest.log"
tr -d '\r' <"$kept/guest.log"
grep -q '^All has passed' "$kept/guest.log"
