# shellcheck shell=bash
# MySQL from conda-forge, and Debian's MariaDB. Sourced by server.
: "${name:?}" "${home:?}" "${run:?}" "${deps:?}"

version=${name#mysql-}
role=(--server-id=1)
if [[ $version == primary || $version == replica ]]; then
  # Lossless: a commit shows only once the replica has it, however long that takes. The caller connects the two.
  [[ $version == primary ]] &&
    role+=(--plugin-load-add=semisync_source.so --rpl-semi-sync-source-{enabled,timeout=86400000})
  [[ $version == replica ]] && role=(--server-id=2 --plugin-load-add=semisync_replica.so --rpl-semi-sync-replica-enabled)
  role+=(--gtid-mode=ON --enforce-gtid-consistency)
  version=8.4
fi

configure() {
  reserve_ports plain
  [[ -f $run/init.sql ]] || cat >"$run/init.sql" <<SQL
SET sql_log_bin = 0;
CREATE DATABASE IF NOT EXISTS shop;
CREATE USER IF NOT EXISTS dev@'%' IDENTIFIED BY '$(password)';
GRANT ALL ON *.* TO dev@'%' WITH GRANT OPTION;
SQL
}

install_native() {
  if [[ $name == mariadb ]]; then
    need_debian mariadb-server-core mariadb-client-core
  else
    need_conda "mysql-$version" "mysql-server=$version"
  fi
}

start_native() {
  local program own=(--no-defaults "--user=$(id -un)" "--datadir=$home/data")
  local serve=("--port=$(port plain)" --bind-address=127.0.0.1 --socket=socket --skip-name-resolve
    --innodb-buffer-pool-size=1G --log-bin=binlog --binlog-format=ROW --sync-binlog=1 "${role[@]}"
    "--init-file=$run/init.sql" "--ssl-ca=$run/ca.pem" "--ssl-cert=$run/server.pem" "--ssl-key=$run/server.key"
    ${OUTBOX_OPTION:+"$OUTBOX_OPTION"})
  if [[ $name == mariadb ]]; then
    [[ -d $home/data/mysql ]] || mariadb-install-db "${own[@]}" --skip-test-db >>"$home/log" 2>&1
    launch "$home/pid" /usr/sbin/mariadbd "${own[@]}" "${serve[@]}"
  else
    program=$deps/mysql-$version/bin/mysqld
    [[ -d $home/data/mysql ]] || "$program" "${own[@]}" --initialize-insecure >>"$home/log" 2>&1
    rm -f "$home/data/socket.lock" # After a kill it may name a zombie, which mysqld takes for a rival.
    launch "$home/pid" "$program" "${own[@]}" "${serve[@]}" --mysqlx=OFF
  fi
}

answers() { [[ -n $(ask plain '' 1) ]]; }

url() { [[ $1 == plain ]] && echo "mysql://dev:$(password)@127.0.0.1:$(port plain)/shop"; }
