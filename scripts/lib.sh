# Shared by the scripts in this folder; source it.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034
build=${WEEKLYD_BUILD_DIR:-$root/build}
export PATH=$PATH:/usr/sbin # Debian keeps mariadbd there.

# The servers for tests and the demo. Unlike mariadb-server, these start no system service.
# shellcheck disable=SC2034
server_packages=(mariadb-server-core mariadb-client-core)
# shellcheck disable=SC2034
packaging_packages=(dpkg-dev file)
# shellcheck disable=SC2034
test_packages=("${server_packages[@]}" mariadb-client libgtest-dev libgmock-dev librapidcheck-dev
  libboost-context-dev)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian packages that are missing.
install_packages() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian; assuming you have the equivalents of: $*" >&2
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# unpack_package NAME[=VERSION] FOLDER is for a package whose install would start a system service.
unpack_package() {
  mkdir -p "$2"
  (
    cd "$2" || exit
    apt-get download -qq "$1" || { as_root apt-get update -qq && apt-get download -qq "$1"; }
    dpkg -x ./*.deb . && rm ./*.deb
  ) 2> >(grep -v unsandboxed >&2)
}

# install_mysql VERSION takes MySQL, which Debian lacks, from conda-forge.
install_mysql() {
  local package=mysql-server
  [[ $1 != 5.7 ]] || package=mysql
  [[ -x $build/mysql-$1/bin/mysqld ]] ||
    micromamba create --yes --quiet --override-channels --channel conda-forge \
      --prefix "$build/mysql-$1" "$package=$1" >/dev/null
}

# Prints the calling script's opening comment and exits, if it was asked for help.
help_if_asked() {
  [[ " $* " == *" -h "* || " $* " == *" --help "* ]] || return 0
  sed -n '2,/^[^#]/s/^# \?//p' "$0"
  exit 0
}
