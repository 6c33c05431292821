import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { S3 } from "@aws-sdk/client-s3";
import type { Ports } from "../port-names.ts";
import { CHECK_TIMEOUT_MS, LOOPBACK, type Server } from "../server.ts";

export const S3_BUCKET = "tallyhouse";
export const S3_KEYS = { accessKeyId: "local-key", secretAccessKey: "local-secret" };

const s3Endpoint = (ports: Ports): string => `http://${LOOPBACK}:${ports.s3}`;

const PARTS = { s3: "s3", master: "weedMaster", volume: "weedVolume", filer: "weedFiler" } as const;

/** SeaweedFS's master, volume server, filer and S3 gateway in one process, with one bucket. */
export const seaweedfs: Server = {
  ports: ["s3", "s3Grpc", "weedMaster", "weedMasterGrpc", "weedVolume", "weedVolumeGrpc", "weedFiler", "weedFilerGrpc"],

  async prepare({ home, ports }, token) {
    const credentials = [{ accessKey: S3_KEYS.accessKeyId, secretKey: S3_KEYS.secretAccessKey }];
    const identities = [{ name: "local", credentials, actions: ["Admin", "Read", "Write", "List"] }];
    await writeFile(join(home, "s3.json"), JSON.stringify({ identities }));
    const listeners = Object.entries(PARTS).flatMap(([part, port]) => [
      `-${part}.port=${ports[port]}`,
      `-${part}.port.grpc=${ports[`${port}Grpc`]}`,
    ]);
    const args = [
      "server",
      "-dir=.",
      `-ip=${LOOPBACK}`,
      `-rack=${token}`,
      ...listeners,
      "-master.peers=none",
      "-master.telemetry=false",
      "-master.volumeSizeLimitMB=256",
      "-volume.max=32",
      "-volume.preStopSeconds=0",
      "-filer.localSocket=filer.sock",
      "-s3",
      "-s3.config=s3.json",
      "-s3.localSocket=s3.sock",
      "-s3.port.iceberg=0",
    ];
    return { program: "weed", args };
  },

  /** It answers well before it can store anything. */
  async check({ ports }) {
    const client = new S3({
      endpoint: s3Endpoint(ports),
      forcePathStyle: true,
      region: "us-east-1",
      credentials: { ...S3_KEYS },
      defaultsMode: "standard",
      maxAttempts: 1,
    });
    const options = { abortSignal: AbortSignal.timeout(CHECK_TIMEOUT_MS) };
    try {
      await client
        .headBucket({ Bucket: S3_BUCKET }, options)
        .catch(() => client.createBucket({ Bucket: S3_BUCKET }, options));
      await client.putObject({ Bucket: S3_BUCKET, Key: "ready", Body: "ready" }, options);
    } finally {
      client.destroy();
    }
  },
};
