# shellcheck shell=bash
# Which tests run in which build, on which server. Sourced by ./dev, after serve.sh.

# check FOLDER LABELS. Tests mostly wait, so more run at once than there are cores.
check() {
  local if_none=ignore except='^$'
  [[ ${brokers[*]} == *redis-8* ]] || except+='|redis_8'
  # librdkafka starts C11 threads, which crash ThreadSanitizer.
  [[ $1 != build/tsan ]] || except+='|[Kk]afka'
  [[ $filter != . ]] || if_none=error
  say "Testing $1 ($2) with $OUTBOX_TEST_SERVER"
  ctest --test-dir "$1" --label-regex "$2" --tests-regex "$filter" --exclude-regex "$except" \
    --parallel "$(($(nproc) * 2))" --output-on-failure "--no-tests=$if_none" --output-log "$1/last-test.log" |
    grep -Ev '^ +Start | Passed +[0-9.]+ sec$'
  passed=$((passed + $(grep -Ec ' Passed +[0-9.]+ sec$' "$1/last-test.log" || true)))
}

# check_with NAME URL FOLDER...: the store suite, on something other than the database in use.
check_with() {
  local folder
  for folder in "${@:3}"; do OUTBOX_TEST_SERVER=$1 OUTBOX_TEST_STORE=$2 check "$folder" store; done
}

# Between them the builds have both compilers, at no cost of their own.
build_tests() {
  local wrappers asan=(build/asan -DCMAKE_BUILD_TYPE=None "-DOUTBOX_SANITIZE=address,undefined")
  need_clang
  asan+=("$(clang_option)")
  need_debian dpkg-dev file git
  tests/witness/run prepare
  tests/browser/run prepare
  need_unpacked prometheus prometheus
  export OUTBOX_PROMTOOL=$deps/prometheus/usr/bin/promtool

  wrappers=$(wrappers_option)
  configure_release "$wrappers"
  configure build/tsan -DCMAKE_BUILD_TYPE=None -DOUTBOX_SANITIZE=thread
  compile build all {unit,property,store,operate,integration,postgres,broker,tool,manual}_tests simulation demo ewallet
  if have micromamba; then
    plain+=(build/oracle)
    configure_with_oracle build/oracle -DCMAKE_BUILD_TYPE=Release
    configure_with_oracle "${asan[@]}"
    compile build adapter_tests chaos_writer
    compile build/oracle {store,integration}_tests
    tests/chaos/run prepare
  else
    configure "${asan[@]}" -DCMAKE_PREFIX_PATH=
  fi
  compile build/asan {unit,property,store,operate,integration,postgres,broker}_tests simulation
  compile build/tsan {unit,store,operate,integration,postgres,broker}_tests
}

# Leaves the usual one running, for the tool and the adapters.
test_postgres() {
  local database folder folders
  for database in "${postgreses[@]:1}" postgres; do
    folders=(build)
    [[ $database != postgres ]] || folders+=("${sanitized[@]}")
    use_database "$database"
    "$server" start pgbouncer "$database"
    for folder in "${folders[@]}"; do check "$folder" 'store|postgres'; done
    check build operate
    check_with "pgbouncer before $database" "$("$server" url pgbouncer)" build
    "$server" kill pgbouncer
    [[ $database == postgres ]] || "$server" kill "$database"
  done
}

test_mysql() {
  local database folder broker
  for database in "${databases[@]}"; do
    use_database "$database"
    for folder in "${plain[@]}"; do check "$folder" 'store|integration'; done
    check build 'operate|adapter'
    if [[ $database == "${databases[0]}" ]]; then
      for folder in "${sanitized[@]}"; do check "$folder" 'unit|store|operate|integration'; done
      say "Starting ${brokers[*]}"
      for broker in "${brokers[@]}"; do "$server" start "$broker"; done
      check build 'unit|broker|tool'
      for folder in "${sanitized[@]}"; do check "$folder" broker; done
      for broker in "${brokers[@]}"; do "$server" kill "$broker"; done
    fi
    "$server" kill "$database"
  done
}

run_tests() {
  local folder filter=${1:-.} passed=0 plain=(build) sanitized=(build/asan build/tsan)
  choose_servers
  build_tests
  check_with memory memory build "${sanitized[@]}"
  for folder in build build/asan; do OUTBOX_TEST_SERVER="no server" check "$folder" property; done
  OUTBOX_TEST_SERVER="no server" check build manual
  test_postgres
  test_mysql
  if have micromamba; then OUTBOX_TEST_SERVER="its own servers" check build chaos; fi
  ((passed > 0)) || fail "no test matches '$filter'"
  echo "$passed passed, 0 failed"
}

fuzz() {
  local corpus
  need_clang
  configure build/fuzz -DCMAKE_BUILD_TYPE=None "$(clang_option)" -DCMAKE_CXX_FLAGS=-O1 \
    -DOUTBOX_SANITIZE=fuzzer-no-link,address,undefined
  compile build/fuzz fuzz
  mkdir -p build/fuzz/corpus
  cd build/fuzz/corpus
  ../bin/fuzz
  for corpus in *; do
    [[ $corpus =~ ${2:-.} ]] || continue
    say "$corpus"
    OUTBOX_PROPERTY=$corpus ../bin/fuzz -max_len=8192 "-max_total_time=${1:-30}" -artifact_prefix=../ -verbosity=0 \
      -print_final_stats=1 "$corpus"
  done
}
