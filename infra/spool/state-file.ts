import { randomInt } from "node:crypto";
import { appendFileSync, closeSync, constants, fstatSync, openSync } from "node:fs";
import { machineTime } from "../../core/machine-time.ts";
import { oneAtATime } from "../../core/waiting.ts";
import { decodeCell, encodeCell } from "../../schemas/spool/cells.ts";
import { SHORTFALL_FIELDS, type Shortfall, SLOT_BYTES, SLOT_COUNT, SLOTS } from "../../schemas/spool/spool-state.ts";
import { readAt, syncData, unlessRefused, writeAt } from "../file-bytes.ts";

const FILE_BYTES = SLOT_COUNT * SLOT_BYTES;
const BLANK = Buffer.alloc(SLOT_BYTES);

/**
 * The little that the processes of a spool share besides its segments. No lock guards it, and no event depends on one.
 * Whatever keeps the disk from being written must not keep the spool from being shipped, which makes room.
 */
export class StateFile {
  readonly sync = oneAtATime(() => syncData(this.fd));
  private readonly fd: number;

  constructor(path: string, access: "read" | "write") {
    this.fd = openSync(path, access === "read" ? "r" : constants.O_RDWR | constants.O_CREAT);
    // Appended, so as not to overwrite what another process has written meanwhile.
    if (access === "write" && fstatSync(this.fd).size < FILE_BYTES) {
      unlessRefused(() => appendFileSync(path, Buffer.alloc(FILE_BYTES)));
    }
  }

  /** A claim only spares the log a second copy. Two that are made in the same instant may both succeed. */
  claim(shipper: number, forMs: number): boolean {
    if (this.isClaimedAgainst(shipper)) return false;
    const now = machineTime();
    unlessRefused(() => this.write(SLOTS.claim, [shipper, now, now + forMs]));
    return true;
  }

  isClaimedAgainst(shipper: number): boolean {
    const [holder = shipper, from = 0, until = 0] = this.read(SLOTS.claim, 3) ?? [];
    const now = machineTime();
    return holder !== shipper && from <= now && now < until;
  }

  endClaim(shipper: number): void {
    if (this.read(SLOTS.claim, 3)?.[0] === shipper) unlessRefused(() => this.clear(SLOTS.claim));
  }

  wordTime(): number {
    return this.read(SLOTS.wordTime, 1)?.[0] ?? 0;
  }

  keepWordTime(time: number): void {
    this.write(SLOTS.wordTime, [time]);
  }

  shortfalls(): Shortfall[] {
    return this.shortfallSlots().flatMap(({ shortfall }) => shortfall ?? []);
  }

  /** If two processes take one slot in the same instant, the loser takes another with its next word. */
  keepShortfall(shortfall: Shortfall): void {
    const slots = this.shortfallSlots();
    const own = slots.find((each) => each.shortfall?.id === shortfall.id);
    if (shortfall.held + shortfall.lost === 0) {
      if (own) this.clear(own.slot);
      return;
    }
    const free = slots.filter((each) => !each.shortfall);
    if (!own && free.length === 0) throw new Error(`${slots.length} losses of clicks wait to be reported`);
    const { slot } = own ?? (free[randomInt(free.length)] as { slot: number });
    this.write(
      slot,
      SHORTFALL_FIELDS.map((field) => shortfall[field]),
    );
  }

  close(): void {
    closeSync(this.fd);
  }

  private shortfallSlots(): { slot: number; shortfall: Shortfall | undefined }[] {
    const bytes = readAt(this.fd, 0, FILE_BYTES);
    return Array.from({ length: SLOT_COUNT - SLOTS.firstShortfall }, (_, index) => {
      const slot = SLOTS.firstShortfall + index;
      const numbers = decodeCell(bytes, slot * SLOT_BYTES, SHORTFALL_FIELDS.length);
      const fields = numbers && Object.fromEntries(SHORTFALL_FIELDS.map((field, at) => [field, numbers[at]]));
      return { slot, shortfall: fields as Shortfall | undefined };
    });
  }

  /** A reading that meets another process's write finds half of each cell, and so is made once more. */
  private read(slot: number, count: number): number[] | undefined {
    const read = () => decodeCell(readAt(this.fd, slot * SLOT_BYTES, SLOT_BYTES), 0, count);
    return read() ?? read();
  }

  private write(slot: number, numbers: number[]): void {
    writeAt(this.fd, slot * SLOT_BYTES, encodeCell(numbers));
  }

  private clear(slot: number): void {
    writeAt(this.fd, slot * SLOT_BYTES, BLANK);
  }
}
