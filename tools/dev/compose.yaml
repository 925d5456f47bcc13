# The servers of ./dev where a Docker engine answers. tools/dev/server sets the variables and starts
# one service at a time, each on its own free port.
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

x-certificates: &certificates ${OUTBOX_SERVERS:?}:/outbox:ro
x-account: &account ${OUTBOX_SERVERS:?}/init.sql:/docker-entrypoint-initdb.d/init.sql:ro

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
  redis:
    image: redis:7
    user: ${OUTBOX_USER:?}
    ports: ["127.0.0.1:${OUTBOX_PORT:?}:6379"]
    command: [redis-server, --save, "", --appendonly, "yes", --appendfsync, always]
    volumes: ["${OUTBOX_SERVERS:?}/redis/data:/data"]
