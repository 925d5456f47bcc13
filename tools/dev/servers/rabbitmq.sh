# shellcheck shell=bash
# Debian's RabbitMQ and Erlang. Sourced by server.
# A kill within half a second of declaring a quorum queue breaks that queue: RabbitMQ has not yet saved its name.
: "${home:?}" "${run:?}" "${deps:?}"

erlang=$deps/rabbitmq/usr/lib/erlang

configure() {
  reserve_ports plain tls epmd distribution
  cat >"$home/rabbitmq.conf" <<CONF
listeners.tcp.1 = 127.0.0.1:$(port plain)
listeners.ssl.1 = 127.0.0.1:$(port tls)
ssl_options.cacertfile = $run/ca.pem
ssl_options.certfile = $run/server.pem
ssl_options.keyfile = $run/server.key
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
default_user = dev
default_pass = $(password)
max_message_size = 1048576
CONF
  echo '[].' >"$home/enabled_plugins"
  # Every path is ours, so that nothing comes from a RabbitMQ that the machine may have. The cookie is in HOME.
  cat >"$home/with-environment" <<SH
#!/bin/sh
export HOME="$home"
export ERL_CRASH_DUMP_SECONDS=0
export ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$(port epmd)
export ERL_FLAGS="\$ERL_FLAGS +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}"
export RABBITMQ_NODENAME=outbox@localhost RABBITMQ_DIST_PORT=$(port distribution)
export RABBITMQ_CTL_ERL_ARGS="-dist_listen false"
export RABBITMQ_SCHEDULER_BIND_TYPE=u
export RABBITMQ_CONF_ENV_FILE="$home/rabbitmq-env.conf"
export RABBITMQ_CONFIG_FILE="$home/rabbitmq.conf" RABBITMQ_CONFIG_FILES="$home/conf.d"
export RABBITMQ_ADVANCED_CONFIG_FILE="$home/advanced.config"
export RABBITMQ_ENABLED_PLUGINS_FILE="$home/enabled_plugins"
export RABBITMQ_MNESIA_BASE="$home/data" RABBITMQ_LOG_BASE="$home" RABBITMQ_LOGS=-
exec "\$@"
SH
  chmod +x "$home/with-environment"
}

install_native() {
  need_debian procps libsystemd0
  # erlang-base too would start a service: epmd.
  need_unpacked rabbitmq rabbitmq-server \
    erlang-{asn1,base,crypto,eldap,inets,mnesia,os-mon,parsetools,public-key,runtime-tools,ssl,syntax-tools,tools,xmerl}
  # Debian's launchers name the system's folder.
  sed -i "s|ROOTDIR=.*/usr/lib/erlang.*|ROOTDIR='$erlang'|" "$erlang"/{.,erts-*}/bin/erl
}

# Left to itself, Erlang starts an epmd whose id we would not know.
native=(env "PATH=$erlang/bin:$deps/rabbitmq/usr/lib/rabbitmq/bin:$PATH" "ERL_FLAGS=-start_epmd false"
  "$home/with-environment")

start_native() {
  launch "$home/epmd.pid" "${native[@]}" epmd
  # With RABBITMQ_ALLOW_INPUT the script becomes the server, and not its parent, so that a kill reaches it.
  RABBITMQ_ALLOW_INPUT=1 launch "$home/pid" "${native[@]}" rabbitmq-server -noinput
}

# The reply to the protocol header is a method frame. The TLS listener is the last to open.
answers() { listening "$(port tls)" && [[ $(ask plain 'AMQP\x00\x00\x09\x01' 1) == 01 ]]; }

url() {
  case $1 in
  plain) echo "amqp://dev:$(password)@127.0.0.1:$(port plain)" ;;
  tls) echo "amqps://dev:$(password)@127.0.0.1:$(port tls)" ;;
  *) false ;;
  esac
}

ctl() {
  if in_docker; then
    compose exec -T rabbitmq ./with-environment rabbitmqctl "$@"
  else
    LC_ALL=C.UTF-8 "${native[@]}" rabbitmqctl "$@"
  fi
}
