#!/usr/bin/env bash
# Installs the package, moves it, and builds and runs a service against it outside the checkout.
set -euo pipefail
source_dir=$1
build_dir=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "FAILED: $1"
  cat log
  exit 1
}

# configure CMAKE_OPTION...
configure() {
  rm -rf out
  cmake -S service -B out -G Ninja -DCMAKE_BUILD_TYPE=Release "-DCMAKE_PREFIX_PATH=$work/moved" "$@" &>log
}

# refuses WORDS CMAKE_OPTION...
refuses() {
  ! configure "${@:2}" || fail "configuring with ${*:2} succeeded"
  tr -s ' \n' ' ' <log | grep -qF "$1" || fail "the error does not say '$1'"
}

cmake --install "$build_dir" --prefix installed >log
mv installed moved
! grep -rlF -e "$source_dir" -e "$work" moved/share moved/include >log || fail "the package holds an absolute path"
moved/bin/outboxctl --version >log || fail "the installed outboxctl does not run"
cp -r "$source_dir/tests/package" service

configure || fail "find_package"
cmake --build out &>log || fail "the build"
redis=(redis-cli -u "${OUTBOX_TEST_REDIS:?run this through ./dev test}/7" --raw)
"${redis[@]}" DEL outbox.event.Order >log
out/service "${OUTBOX_TEST_MYSQL:?}" "$OUTBOX_TEST_REDIS/7" &>log || fail "the service"
"${redis[@]}" XRANGE outbox.event.Order - + >log
[[ $(tail -n +4 log | xargs -d '\n') == 'key 322 type OrderCreated payload {"total":42.5} headers {}' ]] ||
  fail "the stream does not hold exactly the message"

configure "-DCOMPONENTS=mysql;postgres;dashboard" || fail "find_package with the dashboard"
grep -qF '"/main.js"' out/outbox-generated/* || fail "the installed package does not embed the page"
refuses "'dashboard' needs libjs-chart.js" -DCOMPONENTS=dashboard -DOUTBOX_CHART_JS=OFF

no_hiredis=-DOUTBOX_HIREDIS_LIBRARY=OFF
configure -DCOMPONENTS=mysql || fail "find_package with one component"
! grep HIREDIS out/CMakeCache.txt >log || fail "it looked for a dependency that was not asked for"
refuses "'redis' needs libhiredis-dev" "$no_hiredis"
refuses "'pigeon' does not exist" -DCOMPONENTS=pigeon

configure "-DOUTBOX_SOURCE=$source_dir" -DCOMPONENTS=mysql "$no_hiredis" || fail "a subproject without hiredis"
refuses please_install_libhiredis-dev "-DOUTBOX_SOURCE=$source_dir" "$no_hiredis"
