<?xml version="1.0" encoding="UTF-8"?>
<!-- Standalone HBase, for `npm run stack` and for Docker. Each ${stack.*} is a system property given to java. -->
<configuration>
  <!-- Files go under the working directory. A local file system has no hflush, which HBase would insist on. -->
  <property><name>hbase.rootdir</name><value>file://${user.dir}/data/root</value></property>
  <property><name>hbase.tmp.dir</name><value>${user.dir}/data/tmp</value></property>
  <property><name>hadoop.tmp.dir</name><value>${user.dir}/data/tmp</value></property>
  <property><name>hbase.wal.provider</name><value>filesystem</value></property>
  <property><name>hbase.unsafe.stream.capability.enforce</name><value>false</value></property>

  <!-- Loopback only, and no web pages. -->
  <property><name>hbase.zookeeper.quorum</name><value>127.0.0.1</value></property>
  <property><name>hbase.zookeeper.property.clientPortAddress</name><value>127.0.0.1</value></property>
  <property><name>hbase.zookeeper.property.clientPort</name><value>${stack.zookeeper.port}</value></property>
  <property><name>hbase.master.hostname</name><value>localhost</value></property>
  <property><name>hbase.master.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.master.port</name><value>${stack.master.port}</value></property>
  <property><name>hbase.master.info.port</name><value>-1</value></property>
  <property><name>hbase.unsafe.regionserver.hostname</name><value>localhost</value></property>
  <property><name>hbase.regionserver.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.regionserver.port</name><value>${stack.regionserver.port}</value></property>
  <property><name>hbase.regionserver.info.port</name><value>-1</value></property>
  <property><name>hbase.rest.host</name><value>${stack.gateway.host}</value></property>
  <property><name>hbase.rest.port</name><value>${stack.gateway.port}</value></property>
  <property><name>hbase.rest.info.port</name><value>-1</value></property>

  <!-- Otherwise standalone HBase ignores the two ports above and takes random ones. -->
  <property><name>hbase.localcluster.assign.random.ports</name><value>false</value></property>

  <!-- There is one region server, so the master need not wait for more. -->
  <property><name>hbase.master.wait.on.regionservers.maxtostart</name><value>1</value></property>

  <!-- Each table that is written to holds one such chunk, and the tests make hundreds of tables. The default is 2 MB. -->
  <property><name>hbase.hregion.memstore.mslab.chunksize</name><value>262144</value></property>

  <!-- A new region can split again only once its compacted files are cleared, by default every two minutes. -->
  <property><name>hbase.hfile.compaction.discharger.interval</name><value>5000</value></property>
</configuration>
