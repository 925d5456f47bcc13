# shellcheck shell=bash
# Apache Kafka from Maven Central, as one node that is both broker and controller. Sourced by server.
: "${root:?}" "${home:?}" "${run:?}" "${deps:?}"

configure() {
  # Nothing of ours listens on "proxy": clients of "behind-proxy" are sent there, to a test's proxy.
  reserve_ports plain tls mutual sasl behind-proxy proxy controller
  cat "$run/server.key" "$run/server.pem" >"$home/keystore.pem"
  cat >"$home/server.properties" <<CONF
process.roles=broker,controller
node.id=1
log.dirs=$home/data
controller.quorum.voters=1@127.0.0.1:$(port controller)
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAIN

listener.security.protocol.map=PLAIN:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT
listeners=PLAIN://127.0.0.1:$(port plain),TLS://127.0.0.1:$(port tls),SASL://127.0.0.1:$(port sasl),\
MUTUAL://127.0.0.1:$(port mutual),PROXIED://127.0.0.1:$(port behind-proxy),CONTROLLER://127.0.0.1:$(port controller)
advertised.listeners=PLAIN://127.0.0.1:$(port plain),TLS://localhost:$(port tls),SASL://localhost:$(port sasl),\
MUTUAL://localhost:$(port mutual),PROXIED://127.0.0.1:$(port proxy)
num.network.threads=1

ssl.keystore.type=PEM
ssl.keystore.location=$home/keystore.pem
ssl.truststore.type=PEM
ssl.truststore.location=$run/ca.pem
listener.name.tls.ssl.client.auth=requested
listener.name.mutual.ssl.client.auth=required
listener.name.sasl.ssl.client.auth=requested
sasl.enabled.mechanisms=PLAIN
listener.name.sasl.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_dev="$(password)";

auto.create.topics.enable=true
num.partitions=6
default.replication.factor=1
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=2097152

# After a kill the broker cannot register until its old session has run out.
broker.session.timeout.ms=3000
broker.heartbeat.interval.ms=500
CONF
  cat >"$home/serve" <<SH
#!/bin/sh
set -e
cd "$home"
set -- -Xms128m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData \\
  -Djava.net.preferIPv4Stack=true "-Djava.io.tmpdir=$home" -Dlog4j2.level=WARN
[ -f data/meta.properties ] ||
  java "\$@" kafka.tools.StorageTool format --config server.properties --cluster-id outbox-development-AAA
exec java "\$@" kafka.Kafka server.properties
SH
  chmod +x "$home/serve"
}

install_native() {
  need_java
  need_maven kafka "$root/tools/dev/servers/kafka.pom.xml"
}

start_native() { CLASSPATH="$deps/kafka/*" launch "$home/pid" "$home/serve"; }

# A Metadata request, version 4, for no topic. The fourth word of the reply counts the brokers that are fit to serve.
answers() {
  local size='\x00\x00\x00\x0f' header='\x00\x03\x00\x04\x00\x00\x00\x01\xff\xff' body='\x00\x00\x00\x00\x00' listener
  for listener in tls mutual sasl behind-proxy; do listening "$(port "$listener")" || return; done
  [[ $(ask plain "$size$header$body" 16) == ????????????????????????00000001 ]]
}

url() {
  case $1 in
  plain | tls | mutual | behind-proxy | proxy) echo "kafka://127.0.0.1:$(port "$1")" ;;
  sasl) echo "kafka://dev:$(password)@127.0.0.1:$(port sasl)" ;;
  *) false ;;
  esac
}
