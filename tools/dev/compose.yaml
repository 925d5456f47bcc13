# The servers of ./dev where a Docker engine answers. tools/dev/server sets the variables and starts
# one service at a time, each on its own free ports.
x-database: &database
  user: ${OUTBOX_USER:?}
  ports: ["127.0.0.1:${OUTBOX_PORT:?}:3306"]
  environment:
    MYSQL_RANDOM_ROOT_PASSWORD: "yes"
  command:
    - --skip-name-resolve
    - --innodb-buffer-pool-size=1G
    - --log-bin=binlog
    - --binlog-format=ROW
    - --sync-binlog=1
    - --server-id=1
    - --ssl-ca=/outbox/ca.pem
    - --ssl-cert=/outbox/server.pem
    - --ssl-key=/outbox/server.key
    - ${OUTBOX_OPTION:---skip-name-resolve}

x-certificates: &certificates ${OUTBOX_SERVERS:?}:/outbox:ro
x-account: &account ${OUTBOX_SERVERS:?}/init.sql:/docker-entrypoint-initdb.d/init.sql:ro

# A broker reads the same generated files as its native twin, so it needs the same paths and the host's loopback.
x-broker: &broker
  user: ${OUTBOX_USER:?}
  network_mode: host
  volumes: ["${OUTBOX_SERVERS:?}:${OUTBOX_SERVERS:?}"]

x-postgres: &postgres
  <<: *broker
  entrypoint:
    - sh
    - -c
    - >-
      { test -f data/PG_VERSION || initdb --pgdata data --username dev --pwfile password --auth scram-sha-256
      --encoding UTF8 --locale C; } && exec postgres -D data --config-file="$$PWD/postgresql.conf"
  volumes: ["${OUTBOX_SERVERS:?}:${OUTBOX_SERVERS:?}", "/etc/passwd:/etc/passwd:ro"] # initdb looks its user up.

services:
  mysql-8.0:
    <<: *database
    image: mysql:8.0
    volumes: [*certificates, *account, "${OUTBOX_SERVERS:?}/mysql-8.0/data:/var/lib/mysql"]
  mysql-8.4:
    <<: *database
    image: mysql:8.4
    volumes: [*certificates, *account, "${OUTBOX_SERVERS:?}/mysql-8.4/data:/var/lib/mysql"]
  mysql-9:
    <<: *database
    image: mysql:9
    volumes: [*certificates, *account, "${OUTBOX_SERVERS:?}/mysql-9/data:/var/lib/mysql"]
  mariadb:
    <<: *database
    image: mariadb:10.11
    volumes: [*certificates, *account, "${OUTBOX_SERVERS:?}/mariadb/data:/var/lib/mysql"]
  postgres:
    <<: *postgres
    image: postgres:15
    working_dir: ${OUTBOX_SERVERS:?}/postgres
  postgres-18:
    <<: *postgres
    image: postgres:18
    working_dir: ${OUTBOX_SERVERS:?}/postgres-18
  redis:
    <<: *broker
    image: redis:7
    command: [redis-server, "${OUTBOX_SERVERS:?}/redis/redis.conf"]
  redis-8:
    <<: *broker
    image: redis:8
    command: [redis-server, "${OUTBOX_SERVERS:?}/redis-8/redis.conf"]
  rabbitmq:
    <<: *broker
    image: rabbitmq:3
    working_dir: ${OUTBOX_SERVERS:?}/rabbitmq
    entrypoint: [./with-environment, rabbitmq-server]
  kafka:
    <<: *broker
    image: apache/kafka:4.4.0
    working_dir: ${OUTBOX_SERVERS:?}/kafka
    environment:
      CLASSPATH: /opt/kafka/libs/*
    entrypoint: [./serve]
  connect:
    <<: *broker
    image: apache/kafka:4.4.0 # Only for its Java: the jars are those of servers/connect.pom.xml.
    working_dir: ${OUTBOX_SERVERS:?}/connect
    volumes: ["${OUTBOX_SERVERS:?}:${OUTBOX_SERVERS:?}", "../../build/deps/connect:/jars:ro"]
    environment:
      CLASSPATH: /jars/*
    entrypoint: [./serve]
