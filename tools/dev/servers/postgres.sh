# shellcheck shell=bash
# Debian's PostgreSQL, and version 18 from conda-forge. Sourced by server.
: "${name:?}" "${home:?}" "${run:?}" "${deps:?}"

# TERM would wait for the clients, and KILL would leave the server's children running. QUIT is a crash for all.
export stop_signal=INT kill_signal=QUIT

configure() {
  reserve_ports plain
  install -m 600 "$run/server.key" "$run/password" "$home"
  cat >"$home/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
port = $(port plain)
unix_socket_directories = '@outbox'
max_connections = 300
shared_buffers = 1GB
jit = off
ssl = on
ssl_cert_file = '$run/server.pem'
ssl_key_file = '$home/server.key'
CONF
  [[ $name != postgres-primary ]] || echo "synchronous_standby_names = '*'" >>"$home/postgresql.conf"
  [[ $name != postgres-replica ]] || echo "wal_retrieve_retry_interval = 200" >>"$home/postgresql.conf"
}

install_native() {
  if [[ $name != postgres-18 ]]; then
    local package
    package=$(apt-cache depends postgresql | sed -n 's/ *Depends: \(postgresql-[0-9]*\)$/\1/p')
    [[ -n $package ]] || fail "apt knows no postgresql; run apt-get update"
    need_debian tzdata
    need_libraries_of "$package"
    need_unpacked postgres "$package" "postgresql-client-${package#*-}"
    ln -sfn "$deps/postgres/usr/lib/postgresql/${package#*-}/bin" "$home/bin"
  else
    need_conda "$name" "postgresql=${name#postgres-}"
    ln -sfn "$deps/$name/bin" "$home/bin"
  fi
}

start_native() {
  local as
  unprivileged as
  if [[ $name == postgres-replica && ! -f $home/data/PG_VERSION ]]; then
    chmod 700 "$home/data"
    "${as[@]}" "$home/bin/pg_basebackup" --pgdata "$home/data" --checkpoint fast --no-sync --write-recovery-conf \
      --create-slot --slot replica --dbname "$("$0" url postgres-primary)" >>"$home/log" 2>&1
  fi
  [[ -f $home/data/PG_VERSION ]] || "${as[@]}" "$home/bin/initdb" --pgdata "$home/data" --username dev --no-sync \
    --pwfile "$home/password" --auth scram-sha-256 --encoding UTF8 --locale C >>"$home/log" 2>&1
  running "$home/pid" || rm -f "$home/data/postmaster.pid" # It may name a zombie, which the server takes for a rival.
  launch "$home/pid" "${as[@]}" "$home/bin/postgres" -D "$home/data" "--config-file=$home/postgresql.conf"
}

# It listens before it has recovered. Once ready, it answers a login with R, for a password.
answers() { [[ $(ask plain '\0\0\0\x12\0\x03\0\0user\0dev\0\0' 1) == 52 ]]; }

url() { [[ $1 == plain ]] && echo "postgresql://dev:$(password)@127.0.0.1:$(port plain)/postgres"; }
