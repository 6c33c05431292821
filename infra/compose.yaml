# The servers that Tallyhouse needs, for development. See docs/local-servers.md.
# None asks for a password, so every port is published on 127.0.0.1 only.
name: tallyhouse

x-health-timing: &health-timing
  interval: 5s
  timeout: 15s
  retries: 5
  start_period: 3m

x-hbase-build: &hbase-build
  context: ../tools/stack
  dockerfile: ../../infra/compose/hbase.Dockerfile

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_HEAP_OPTS: -Xmx512m
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://127.0.0.1:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_CLEANER_DEDUPE_BUFFER_SIZE: 16777216
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health-timing
      test: ["CMD", "/opt/kafka/bin/kafka-topics.sh", "--bootstrap-server", "127.0.0.1:9092", "--list"]
      # Each check starts a JVM.
      interval: 20s

  registry:
    image: apicurio/apicurio-registry-mem:2.3.1.Final
    # The image has no data directory, so Docker creates the volume's as root.
    user: "0"
    ports: ["127.0.0.1:8081:8080"]
    environment:
      QUARKUS_DATASOURCE_JDBC_URL: jdbc:h2:file:/data/registry;WRITE_DELAY=0
    mem_limit: 768m
    volumes: ["registry:/data"]
    healthcheck:
      <<: *health-timing
      test: ["CMD", "curl", "--fail", "--silent", "http://127.0.0.1:8080/apis/ccompat/v6/subjects"]

  redis:
    image: redis:7.2
    command: ["redis-server", "--appendonly", "yes", "--save", "", "--maxmemory-policy", "noeviction"]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health-timing
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]

  hbase:
    build: *hbase-build
    command:
      - -Xmx1024m
      - -Dstack.master.port=16000
      - -Dstack.regionserver.port=16020
      - org.apache.hadoop.hbase.master.HMaster
      - start
    # The gateway's port: it shares this container's network.
    ports: ["127.0.0.1:8090:8090"]
    volumes: ["hbase:/var/lib/hbase/data"]
    stop_grace_period: 1m
    healthcheck:
      <<: *health-timing
      # Only that the region server listens. The gateway's check reads a row.
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/16020"]

  hbase-gateway:
    build: *hbase-build
    command:
      - -Xmx512m
      - -Dstack.gateway.host=0.0.0.0
      - -Dstack.gateway.port=8090
      - org.apache.hadoop.hbase.rest.RESTServer
      - start
    # HBase listens on its own loopback only.
    network_mode: service:hbase
    depends_on:
      hbase:
        condition: service_healthy
        restart: true
    healthcheck:
      <<: *health-timing
      test:
        - CMD
        - curl
        - --fail
        - --silent
        - --header
        - "Accept: application/json"
        - http://127.0.0.1:8090/hbase:namespace/default

volumes:
  kafka:
  registry:
  redis:
  hbase:
