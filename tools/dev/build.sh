# shellcheck shell=bash
# The build folders. Sourced by ./dev.

need_toolchain() {
  # The two clients' packages conflict, and either will do.
  local client=libmariadb-dev
  installed libmysqlclient-dev && client=libmysqlclient-dev
  need_gcc
  need_recent cmake 4.4 cmake --version
  need_debian make ninja-build "$client" libpq-dev libssl-dev libhiredis-dev librabbitmq-dev \
    librdkafka-dev libcurl4-openssl-dev nlohmann-json3-dev libcli11-dev libgtest-dev libmicrohttpd-dev \
    libjs-chart.js
}

# configure FOLDER CMAKE_OPTION...
configure() {
  local folder=$1
  shift
  need_toolchain
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DOUTBOX_BUILD_TESTS=ON -DCMAKE_CXX_FLAGS=-Werror \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@" >/dev/null
}

# compile FOLDER TARGET...
compile() {
  say "Building ${*:2} in $1"
  cmake --build "$1" --parallel "$(nproc)" --target "${@:2}"
}

# The system's clients, on Debian MariaDB's and hiredis 0.14, so that what is installed from here needs nothing else.
configure_release() { configure build -DCMAKE_BUILD_TYPE=Release "$@"; }

# configure_with_oracle FOLDER CMAKE_OPTION...: Oracle's client, and new releases of the brokers' clients.
configure_with_oracle() {
  need_conda clients mysql-devel=8.4 libhiredis=1 librdkafka=2 libcurl=8
  configure "$@" "-DCMAKE_PREFIX_PATH=$deps/clients"
}

need_clang() {
  need_gcc
  need_debian "clang-$llvm" "libclang-rt-$llvm-dev"
}

# Prints the CMake option for the adapters' tests.
wrappers_option() {
  if have micromamba; then
    need_debian libmysqlcppconn-dev
    # Debian 12's are too old.
    need_conda wrappers libpqxx=8 libboost-devel=1.91
    echo "-DOUTBOX_WRAPPERS=$deps/wrappers"
  else
    echo -DOUTBOX_WRAPPERS=
  fi
}
