# shellcheck shell=bash
# The servers of one command. Sourced by ./dev.
server=$root/tools/dev/server

# Sets $brokers, and $databases and $postgreses with the usual one first.
choose_servers() {
  mkdir -p build/servers
  OUTBOX_SERVERS=$(mktemp -d "$root/build/servers/run-$$-XXXX")
  export OUTBOX_SERVERS
  trap '"$server" clean' EXIT
  trap 'exit 130' INT TERM HUP
  databases=(mysql-8.4 mariadb mysql-8.0 mysql-9)
  postgreses=(postgres postgres-18)
  brokers=(rabbitmq kafka redis-8)
  if docker info &>/dev/null && docker compose version &>/dev/null; then
    say "Servers come from tools/dev/compose.yaml"
    touch "$OUTBOX_SERVERS/docker"
  elif ! have micromamba; then
    databases=(mariadb)
    postgreses=(postgres)
    brokers=(rabbitmq kafka)
    left_out "Redis 8, PostgreSQL 18, and MySQL itself; the server is Debian's MariaDB"
  fi
  have micromamba || left_out "chaos, the adapters' tests, and Oracle's client library; the client is MariaDB's"
}

left_out() {
  [[ -z ${CI:-} ]] || fail "CI needs micromamba on PATH. It would leave out $1."
  say "micromamba is not on PATH. Left out: $1."
}

# use_database NAME: starts it and Redis, and tells the programs where they are.
use_database() {
  say "Starting $1 and redis"
  "$server" start "$1"
  [[ -n ${OUTBOX_TEST_REDIS:-} && -d $OUTBOX_SERVERS/redis ]] || "$server" start redis
  OUTBOX_TEST_STORE=$("$server" url "$1")
  OUTBOX_TEST_REDIS=$("$server" url redis)
  export OUTBOX_TEST_STORE OUTBOX_TEST_REDIS OUTBOX_TEST_SERVER=$1
  if [[ $1 == postgres* ]]; then
    export OUTBOX_TEST_POSTGRES=$OUTBOX_TEST_STORE
  else
    export OUTBOX_TEST_MYSQL=$OUTBOX_TEST_STORE
  fi
}
