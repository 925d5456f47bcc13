# shellcheck shell=bash
# Debian's PgBouncer, in transaction mode, before the PostgreSQL that is named as its option. Sourced by server.
: "${home:?}" "${run:?}" "${deps:?}"

configure() {
  reserve_ports plain
  echo "\"dev\" \"$(password)\"" >"$home/users"
  cat >"$home/pgbouncer.ini" <<CONF
[databases]
* = host=127.0.0.1 port=$(<"$run/${OUTBOX_OPTION:-postgres}/ports/plain")
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $(port plain)
unix_socket_dir =
auth_type = scram-sha-256
auth_file = $home/users
pool_mode = transaction
default_pool_size = 2
max_client_conn = 500
CONF
}

install_native() {
  need_libraries_of pgbouncer
  need_unpacked pgbouncer pgbouncer
}

start_native() {
  local as
  unprivileged as
  launch "$home/pid" "${as[@]}" "$deps/pgbouncer/usr/sbin/pgbouncer" "$home/pgbouncer.ini"
}

# To a request for TLS, it says N.
answers() { [[ $(ask plain '\0\0\0\x08\x04\xd2\x16\x2f' 1) == 4e ]]; }

url() { [[ $1 == plain ]] && echo "postgresql://dev:$(password)@127.0.0.1:$(port plain)/postgres"; }
