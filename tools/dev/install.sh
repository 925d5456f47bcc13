# shellcheck shell=bash
# Installs what is missing, and says so first. Sourced; needs $root.

deps=${root:?}/build/deps
export llvm=22

say() { printf '\n== %s\n' "$*" >&2; }
fail() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}
have() { command -v "$1" >/dev/null; }

installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

need_debian() {
  have dpkg-query || fail "this script needs Debian or Ubuntu. Elsewhere, install $* and use CMake directly."
  local package missing=()
  for package in "$@"; do
    installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing with apt-get: ${missing[*]}"
  as_root apt-get -qq update >&2
  # --no-remove: MariaDB's packages conflict with an installed MySQL, which must survive us.
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --no-install-recommends --no-remove "${missing[@]}" >/dev/null ||
    fail "apt-get could not install ${missing[*]} without removing anything. It takes Debian 12, Ubuntu 24.04 or later."
}

# holds PREFIX CONTENTS: whether an install of just that ran to its end there.
holds() { [[ -f $1/.packages && $(<"$1/.packages") == "$2" ]]; }

# need_unpacked FOLDER PACKAGE...: Debian's files, without the system services that installing them would start.
need_unpacked() {
  local prefix=$deps/$1 archive
  shift
  holds "$prefix" "$*" && return
  say "Unpacking Debian's packages into ${prefix#"$root"/}: $*"
  rm -rf "$prefix"
  mkdir -p "$prefix"
  (
    cd "$prefix" || exit
    # Only stale or missing lists call for root.
    apt-get -qq download "$@" 2>/dev/null || { as_root apt-get -qq update && apt-get -qq download "$@"; }
  ) >&2 || fail "apt-get could not download $*"
  for archive in "$prefix"/*.deb; do
    dpkg --extract "$archive" "$prefix"
    rm "$archive"
  done
  echo "$*" >"$prefix/.packages"
}

# need_libraries_of PACKAGE: for one that is to be unpacked. LLVM is only for PostgreSQL's compiled queries.
need_libraries_of() {
  local libraries
  mapfile -t libraries < <(apt-cache depends "$1" | awk '$1 == "Depends:" && $2 ~ /^lib/ && $2 !~ /llvm/ { print $2 }')
  need_debian "${libraries[@]}"
}

# need_conda FOLDER PACKAGE...
need_conda() {
  local prefix=$deps/$1
  shift
  holds "$prefix" "$*" && return
  have micromamba || fail "this needs $*. Install that, or put micromamba on PATH to have it fetched."
  need_debian ca-certificates
  say "Installing from conda-forge into ${prefix#"$root"/}: $*"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 ||
    fail "micromamba could not install $*"
  echo "$*" >"$prefix/.packages"
}

# is_recent VERSION COMMAND...: whether the first number that the command prints is that or more.
is_recent() { [[ $("${@:2}" 2>/dev/null) =~ [0-9]+(\.[0-9]+)+ ]] && printf '%s\n' "$1" "${BASH_REMATCH[0]}" | sort -CV; }

# need_recent PACKAGE VERSION COMMAND...: unless the command shows that version or later, puts conda-forge's on PATH.
need_recent() {
  is_recent "${@:2}" && return
  need_conda "$1" "$1>=$2"
  PATH=$deps/$1/bin:$PATH
}

need_gcc() {
  local prefix=$deps/gcc name
  is_recent 16 g++ -dumpfullversion && return
  need_conda gcc "gxx_impl_linux-64>=16"
  need_debian libc6-dev binutils
  # By itself it has a long name, and finds no library of the system's.
  mkdir -p "$prefix/wrappers"
  for name in g++ c++; do
    printf '#!/bin/sh\nexec "%s" --sysroot=/ "$@"\n' "$prefix/bin/x86_64-conda-linux-gnu-g++" >"$prefix/wrappers/$name"
    chmod +x "$prefix/wrappers/$name"
  done
  export PATH=$prefix/wrappers:$PATH LD_LIBRARY_PATH=$prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# Prints the CMake option for clang, with the system's linker and the standard library of the g++ in use.
clang_option() {
  local libgcc
  libgcc=$(realpath "$(g++ -print-libgcc-file-name)")
  echo "-DCMAKE_CXX_COMPILER=clang++-$llvm;-B/usr/bin;--gcc-install-dir=${libgcc%/*}"
}

need_java() { need_recent openjdk 25 javac --version; }

# Any Maven can fetch a later one, which neither Debian nor conda-forge has.
need_mvn() {
  local version=3.10.3 prefix=$deps/mvn
  is_recent "${version%.*}" mvn --version && return
  if ! holds "$prefix" $version; then
    have mvn || need_debian maven
    rm -rf "$prefix"
    mkdir -p "$prefix"
    (cd "$prefix" && dependency_plugin copy "-Dartifact=org.apache.maven:apache-maven:$version:tar.gz:bin" -DoutputDirectory=.)
    tar -C "$prefix" --strip-components 1 -xf "$prefix"/*.tar.gz
    echo $version >"$prefix/.packages"
  fi
  PATH=$prefix/bin:$PATH
}

# dependency_plugin GOAL MAVEN_OPTION...
dependency_plugin() {
  mvn --batch-mode --quiet --strict-checksums "${@:2}" "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:$1" >&2
}

# need_maven FOLDER POM: the jars that POM depends on.
need_maven() {
  local prefix=$deps/$1 digest
  digest=$(sha256sum <"$2")
  holds "$prefix" "$digest" && return
  need_java
  need_mvn
  say "Installing from Maven Central into ${prefix#"$root"/}: the dependencies in ${2#"$root"/}"
  rm -rf "$prefix"
  dependency_plugin copy-dependencies --file "$2" "-DoutputDirectory=$prefix"
  echo "$digest" >"$prefix/.packages"
}

# Any recent Go fetches the one that a go.mod asks for.
need_go() {
  export GOTOOLCHAIN=auto CGO_ENABLED=0
  need_recent go-nocgo 1.21 go version
}

# lint_go MODULE
lint_go() {
  local unformatted
  need_go
  unformatted=$(gofmt -l "$1")
  [[ -z $unformatted ]] || fail "gofmt would change $unformatted"
  go vet -C "$1"
}
