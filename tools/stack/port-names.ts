/** What follows the name of each server of a kind: nothing for the first. */
export type Node = "" | "2" | "3";
export type PortName =
  | `${"kafka" | "kafkaController" | "hbaseGateway" | "edge" | "processor" | "archiver" | "batch"}${Node}`
  | `${"redis" | "redisBus"}${Node | "4" | "5" | "6"}`
  | `sentinel${1 | 2 | 3}`
  | `${"s3" | "weedMaster" | "weedVolume" | "weedFiler"}${"" | "Grpc"}`
  | `nameNode${"" | "Http"}`
  | `dataNode${"" | "Http" | "Ipc"}`
  | `spark${"Master" | "Worker" | "Worker2"}${"" | "Http"}`
  | "registry"
  | "zookeeper"
  | "hbaseMaster"
  | "hbaseRegionServer"
  | "nginx";
/** A group has those of its own servers. */
export type Ports = Record<PortName, number>;
