# Apache publishes no HBase image. This one has the jars and settings of `npm run stack`; its context is tools/stack.
FROM maven:3.9-eclipse-temurin-17 AS jars
COPY poms/hbase.xml /build/pom.xml
RUN mvn --batch-mode --quiet --file /build/pom.xml dependency:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory=/build/lib

FROM eclipse-temurin:17-jre
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /var/lib/hbase hbase \
    && install --directory --owner hbase /var/lib/hbase/data
COPY --from=jars /build/lib /opt/hbase/lib
COPY hbase-conf /opt/hbase/conf
USER hbase
WORKDIR /var/lib/hbase
ENTRYPOINT ["java", "@/opt/hbase/conf/jvm.options", "-cp", "/opt/hbase/conf:/opt/hbase/lib/*", \
    "-XX:+ExitOnOutOfMemoryError", "-Djava.net.preferIPv4Stack=true", "-Dstack.zookeeper.port=2181"]
