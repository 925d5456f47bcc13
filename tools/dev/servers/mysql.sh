# shellcheck shell=bash
# MySQL from conda-forge, and Debian's MariaDB. Sourced by server.
: "${name:?}" "${home:?}" "${run:?}" "${deps:?}"

configure() {
  reserve_ports plain
  [[ -f $run/init.sql ]] || cat >"$run/init.sql" <<SQL
CREATE DATABASE IF NOT EXISTS shop;
CREATE USER IF NOT EXISTS dev@'%' IDENTIFIED BY '$(password)';
GRANT ALL ON *.* TO dev@'%' WITH GRANT OPTION;
SQL
}

install_native() {
  if [[ $name == mariadb ]]; then
    need_debian mariadb-server-core mariadb-client-core
  else
    need_conda "$name" "mysql-server=${name#mysql-}"
  fi
}

start_native() {
  local program own=(--no-defaults "--user=$(id -un)" "--datadir=$home/data")
  local serve=("--port=$(port plain)" --bind-address=127.0.0.1 --socket=socket --skip-name-resolve
    --innodb-buffer-pool-size=1G --log-bin=binlog --binlog-format=ROW --sync-binlog=1 --server-id=1
    "--init-file=$run/init.sql" "--ssl-ca=$run/ca.pem" "--ssl-cert=$run/server.pem" "--ssl-key=$run/server.key"
    ${OUTBOX_OPTION:+"$OUTBOX_OPTION"})
  if [[ $name == mariadb ]]; then
    [[ -d $home/data/mysql ]] || mariadb-install-db "${own[@]}" --skip-test-db >>"$home/log" 2>&1
    launch "$home/pid" /usr/sbin/mariadbd "${own[@]}" "${serve[@]}"
  else
    program=$deps/$name/bin/mysqld
    [[ -d $home/data/mysql ]] || "$program" "${own[@]}" --initialize-insecure >>"$home/log" 2>&1
    rm -f "$home/data/socket.lock" # After a kill it may name a zombie, which mysqld takes for a rival.
    launch "$home/pid" "$program" "${own[@]}" "${serve[@]}" --mysqlx=OFF
  fi
}

answers() { [[ -n $(ask plain '' 1) ]]; }

url() { [[ $1 == plain ]] && echo "mysql://dev:$(password)@127.0.0.1:$(port plain)/shop"; }
