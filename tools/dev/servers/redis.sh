# shellcheck shell=bash
# Debian's Redis, and Redis 8 from conda-forge. Sourced by server.
: "${name:?}" "${home:?}" "${run:?}" "${deps:?}"

configure() {
  reserve_ports plain tls
  cat >"$home/redis.conf" <<CONF
bind 127.0.0.1
port $(port plain)
tls-port $(port tls)
tls-ca-cert-file "$run/ca.pem"
tls-cert-file "$run/server.pem"
tls-key-file "$run/server.key"
tls-auth-clients optional
dir "$home/data"
save ""
appendonly yes
appendfsync always
repl-diskless-sync-delay 0
CONF
}

install_native() {
  if [[ $name == redis ]]; then
    # redis-tools has the program, which picks its job by its name. redis-server would add a system service.
    need_debian redis-tools
    ln -sf /usr/bin/redis-check-rdb "$home/redis-server"
  else
    need_conda "$name" "redis-server=${name#redis-}"
    ln -sf "$deps/$name/bin/redis-server" "$home/redis-server"
  fi
}

start_native() { launch "$home/pid" "$home/redis-server" "$home/redis.conf"; }

answers() { [[ $(ask plain 'PING\r\n' 5) == 2b504f4e47 ]]; } # +PONG

url() {
  case $1 in
  plain) echo "redis://127.0.0.1:$(port plain)" ;;
  tls) echo "rediss://127.0.0.1:$(port tls)" ;;
  *) false ;;
  esac
}
