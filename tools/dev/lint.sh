# shellcheck shell=bash
# The checks that run no test. Sourced by ./dev.

cpp_files() { find include tools examples tests -name '*.[ch]pp' | sort; }

format() {
  need_debian "clang-format-$llvm"
  cpp_files | xargs "clang-format-$llvm" -i
  tests/browser/run format
}

lint_cpp() {
  local wrappers
  need_debian "clang-format-$llvm" "clang-tidy-$llvm"
  need_clang
  say "clang-format, and the direction of includes"
  cpp_files | xargs "clang-format-$llvm" --dry-run --Werror
  tools/dev/check-includes
  wrappers=$(wrappers_option)
  configure build/lint -DCMAKE_BUILD_TYPE=None "$(clang_option)" "$wrappers"
  compile build/lint headers
  say clang-tidy
  cp tests/.clang-tidy build/lint/tests
  # Each folder of tests is one file here, as it is for the compiler.
  sed -n 's/^  "file": "\(.*\)",\?$/\1/p' build/lint/compile_commands.json |
    xargs -d '\n' -n 1 -P "$(nproc)" "clang-tidy-$llvm" -p build/lint --quiet 2> >(grep -v 'warnings generated' >&2)
}

lint() {
  need_debian shellcheck
  say shellcheck
  shellcheck --external-sources --check-sourced dev .ci/run tools/dev/{server,check-includes,servers/*.sh} tests/*/run
  if have micromamba; then
    say "actionlint, and docker-compose config"
    need_conda linters actionlint docker-compose
    "$deps/linters/bin/actionlint" .github/workflows/*.yml
    "$server" check-compose "$deps/linters/bin/docker-compose"
  else
    left_out "actionlint and docker-compose"
  fi
  say "checkstyle and javac"
  tests/witness/run lint
  say "the same for the peers, and gofmt and go vet"
  tests/peers/run lint
  tests/chaos/run lint
  say "prettier, eslint and tsc"
  tests/browser/run lint
  lint_cpp
}
