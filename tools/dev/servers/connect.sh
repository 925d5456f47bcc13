# shellcheck shell=bash
# Kafka Connect with Debezium's MySQL connector, from Maven Central, as one worker on our kafka. Sourced by server.
: "${root:?}" "${home:?}" "${run:?}" "${deps:?}"

configure() {
  local broker
  broker=$(home=$run/kafka port plain 2>/dev/null) || fail "connect needs kafka: start that first"
  listening "$broker" || fail "connect needs kafka, which has stopped"
  reserve_ports plain
  cat >"$home/connect.properties" <<CONF
bootstrap.servers=127.0.0.1:$broker
listeners=http://127.0.0.1:$(port plain)
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
# The default also scans every class, which takes seconds.
plugin.discovery=service_load

group.id=connect
config.storage.topic=connect-configs
config.storage.replication.factor=1
offset.storage.topic=connect-offsets
offset.storage.replication.factor=1
offset.storage.partitions=1
offset.flush.interval.ms=1000
status.storage.topic=connect-status
status.storage.replication.factor=1
status.storage.partitions=1

# After a kill the worker gets no work until its old session has run out. The broker allows none shorter.
session.timeout.ms=6000
heartbeat.interval.ms=1000
scheduled.rebalance.max.delay.ms=0
CONF
  cat >"$home/serve" <<SH
#!/bin/sh
set -e
cd "$home"
exec java -Xms128m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData \\
  -Djava.net.preferIPv4Stack=true "-Djava.io.tmpdir=$home" -Dlog4j2.level=WARN \\
  org.apache.kafka.connect.cli.ConnectDistributed connect.properties
SH
  chmod +x "$home/serve"
  if in_docker; then install_native; fi # The container runs the same jars.
}

install_native() {
  need_java
  need_maven connect "$root/tools/dev/servers/connect.pom.xml"
}

start_native() { CLASSPATH="$deps/connect/*" launch "$home/pid" "$home/serve"; }

# /health says 200 once the worker has joined its group and serves requests.
answers() {
  local healthy
  healthy=$(printf 'HTTP/1.1 200' | od -An -tx1 | tr -d ' \n')
  [[ $(ask plain 'GET /health HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n' 12) == "$healthy" ]]
}

url() { [[ $1 == plain ]] && echo "http://127.0.0.1:$(port plain)"; }
