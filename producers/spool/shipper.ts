import { randomInt } from "node:crypto";
import { pushTo } from "../../core/collections.ts";
import { Halt, Outage } from "../../core/errors.ts";
import type { Codec } from "../../core/log/codec.ts";
import type { EventLog } from "../../core/ports/event-log.ts";
import type { Spool, SpoolDamage, SpoolEntry } from "../../core/ports/spool.ts";
import { waitUntil } from "../../core/waiting.ts";
import { frame } from "../../schemas/log/framing.ts";
import { partitionOf } from "../../schemas/log/partitioner.ts";
import { decodePack, type KeyedRecord } from "../../schemas/spool/record-pack.ts";

const MAX_SHIPMENT_BYTES = 1024 * 1024;
/** How long a dead shipper holds up the spool. */
const CLAIM_MS = 5000;
/** How long `drain` waits while another shipper holds the spool and gets nowhere. */
const STALL_MS = 30_000;

export interface ShipperPorts {
  spool: Spool;
  log: EventLog;
  codec: Codec;
  partitions: number;
}

/**
 * Sends the spool to the log, oldest first, and trims only what the log has acknowledged. However often a shipment is
 * repeated, and by whom, each record's first copy is therefore in sequence order, which the producer marks rely on.
 */
export class Shipper {
  private readonly id = randomInt(2 ** 47);
  private readonly ports: ShipperPorts;
  private shipment: Promise<boolean> | undefined;

  constructor(ports: ShipperPorts) {
    this.ports = ports;
  }

  get hasFullShipment(): boolean {
    return this.ports.spool.backlog().bytes >= MAX_SHIPMENT_BYTES;
  }

  /** One shipment, or the one under way, which a second would repeat. False if there was nothing for it to send. */
  step(): Promise<boolean> {
    this.shipment ??= this.ship().finally(() => {
      this.shipment = undefined;
    });
    return this.shipment;
  }

  /** Returns once all that the spool has now is in the log, whoever shipped it. The spool then has its notes. */
  async drain(): Promise<void> {
    const backlog = this.ports.spool.backlog();
    for (let left = backlog.bytes; left > 0; left = backlog.bytesLeft()) {
      if (await waitUntil(async () => (await this.step()) || backlog.bytesLeft() < left, STALL_MS)) continue;
      throw new Outage("spool-stalled", "Another process holds the spool and cannot ship it. Its log has the cause.");
    }
  }

  /** As `drain`, and no file of the spool has any of those events afterwards. */
  async empty(): Promise<void> {
    this.ports.spool.retire();
    await this.drain();
    // Another shipper may not have come to deleting what it has sent.
    this.ports.spool.retire();
  }

  /** As `drain`, and gives up each part that is damaged. */
  async drainPastDamage(): Promise<SpoolDamage[]> {
    const skipped: SpoolDamage[] = [];
    for (;;) {
      try {
        await this.drain();
        return skipped;
      } catch (error) {
        const damage = error instanceof Halt ? this.ports.spool.skipDamage() : undefined;
        if (!damage) throw error;
        skipped.push(damage);
      }
    }
  }

  private async ship(): Promise<boolean> {
    const { spool, log } = this.ports;
    const entries = await spool.claim(this.id, MAX_SHIPMENT_BYTES, CLAIM_MS);
    if (entries.length === 0) return false;
    await log.append("activity", await this.recordsOf(entries));
    await spool.release(this.id, entries);
    return true;
  }

  private async recordsOf(entries: SpoolEntry[]): Promise<Map<number, KeyedRecord[]>> {
    const byPartition = new Map<number, KeyedRecord[]>();
    for (const entry of entries) {
      const { label: schemaVersion, records } = decodePack(entry.pack);
      const schemaId = await this.ports.codec.schemaId("activity", schemaVersion);
      for (const { key, value } of records) {
        pushTo(byPartition, partitionOf(key, this.ports.partitions), { key, value: frame(schemaId, value) });
      }
    }
    return byPartition;
  }
}
