# shellcheck shell=bash
# Installs what is missing, and says so first. Sourced; needs $root.

deps=${root:?}/build/deps

say() { printf '\n== %s\n' "$*" >&2; }
fail() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}
have() { command -v "$1" >/dev/null; }

installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

need_debian() {
  have dpkg-query || fail "this script needs Debian or Ubuntu. Elsewhere, install $* and use CMake directly."
  local package missing=() as_root=()
  for package in "$@"; do
    installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing with apt-get: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get -qq update >&2
  # --no-remove: MariaDB's packages conflict with an installed MySQL, which must survive us.
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --no-install-recommends --no-remove "${missing[@]}" >/dev/null ||
    fail "apt-get could not install ${missing[*]} without removing anything. It takes Debian 12, Ubuntu 24.04 or later."
}

# need_conda FOLDER PACKAGE...
need_conda() {
  local prefix=$deps/$1
  shift
  [[ -f $prefix/.packages && $(<"$prefix/.packages") == "$*" ]] && return
  say "Installing from conda-forge into ${prefix#"$root"/}: $*"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  echo "$*" >"$prefix/.packages"
}
