# shellcheck shell=bash
# Installs what is missing, and says so first. Sourced; needs $root.

deps=${root:?}/build/deps
export llvm=19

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
  say "Installing from conda-forge into ${prefix#"$root"/}: $*"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  echo "$*" >"$prefix/.packages"
}

# Puts a JDK of version 17 or later on PATH.
need_java() {
  have javac && [[ $(java --version 2>/dev/null) =~ ^[a-z]+\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 17)) && return
  need_debian default-jdk-headless
  export JAVA_HOME=/usr/lib/jvm/default-java
  PATH=$JAVA_HOME/bin:$PATH
}

# need_maven FOLDER POM: the jars that POM depends on.
need_maven() {
  local prefix=$deps/$1 digest
  digest=$(sha256sum <"$2")
  holds "$prefix" "$digest" && return
  need_java
  have mvn || need_debian maven
  say "Installing from Maven Central into ${prefix#"$root"/}: the dependencies in ${2#"$root"/}"
  rm -rf "$prefix"
  mvn --batch-mode --quiet --strict-checksums --file "$2" "-DoutputDirectory=$prefix" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies >&2
  echo "$digest" >"$prefix/.packages"
}

# need_go MODULE: puts on PATH a Go that is as new as that folder's go.mod asks.
need_go() {
  local wanted
  wanted=$(awk '$1 == "go" { print $2 }' "$1/go.mod")
  export GOTOOLCHAIN=local CGO_ENABLED=0
  have go && printf '%s\n' "go$wanted" "$(go env GOVERSION)" | sort --version-sort --check=quiet && return
  need_conda go "go-nocgo>=$wanted"
  PATH=$deps/go/bin:$PATH
}

# lint_go MODULE
lint_go() {
  local unformatted
  need_go "$1"
  unformatted=$(gofmt -l "$1")
  [[ -z $unformatted ]] || fail "gofmt would change $unformatted"
  go vet -C "$1"
}
