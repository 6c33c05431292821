import { createHash } from "node:crypto";
import { generationOf, offsetOf, positionOf } from "../log/position.ts";
import { botsCell, type Cells, type StampedCells, totalCell } from "./rows.ts";

/** A subject's totals in as few bytes as stay exact, for a field of a small Redis hash. The lists here never change. */

/** Redis stores a hash compactly only while every field is this short. */
const MAX_FIELD_BYTES = 64;
/** A field's first byte is twice the kind's place here, plus one if eight bytes of a numeric id follow. */
const KINDS = ["", "link:", "post:", "user:", "comment:", "page:", "video:", "photo:", "item:", "product:", "article:"];
const HASHED = 0xff;
const LONG_NUMBER = /^[1-9]\d{8,18}$/;

const METRICS = ["click", "view", "like", "repost", "comment", "follow"];
/** One byte says which of these follow, so they need no names. */
const USUAL_CELLS = [...METRICS.map(totalCell), botsCell("click"), botsCell("view")];
/** Any other cell starts with twice its metric's place, plus one if it is negative; or with this, and its name. */
const NAMED = METRICS.length;
const DAY_CELL = /^([^\t]+)\t(\d{4})-(\d\d)-(\d\d)$/;

export function packSubject(subject: string): Buffer {
  const idStart = subject.indexOf(":") + 1;
  const [kind, id] = [subject.slice(0, idStart), subject.slice(idStart)];
  const place = Math.max(0, KINDS.indexOf(kind));
  const isNumber = LONG_NUMBER.test(id);
  const text = `${place === 0 ? kind : ""}${isNumber ? "" : id}`;
  const textStart = isNumber ? 9 : 1;
  const field = Buffer.allocUnsafe(textStart + Buffer.byteLength(text));
  if (field.length > MAX_FIELD_BYTES)
    return Buffer.concat([Buffer.of(HASHED), createHash("sha256").update(subject).digest()]);
  field[0] = place * 2 + Number(isNumber);
  if (isNumber) field.writeBigUInt64BE(BigInt(id), 1);
  field.write(text, textStart);
  return field;
}

export function unpackSubject(field: Buffer, value: Buffer): string {
  const tag = field[0] as number;
  if (tag === HASHED) return new Reader(value).text();
  const kind = KINDS[tag >> 1];
  return tag & 1 ? `${kind}${field.toString("utf8", 9)}${field.readBigUInt64BE(1)}` : kind + field.toString("utf8", 1);
}

/** A subject that was too long for its field comes first. */
export function packTotals(field: Buffer, subject: string, { stamp, cells }: StampedCells): Buffer {
  const bytes: number[] = [];
  function number(value: number): void {
    let rest = value;
    for (; rest > 0x7f; rest = Math.floor(rest / 0x80)) bytes.push((rest % 0x80) + 0x80);
    bytes.push(rest);
  }
  function text(value: string): void {
    number(Buffer.byteLength(value));
    for (const byte of Buffer.from(value)) bytes.push(byte);
  }
  if (field[0] === HASHED) text(subject);
  number(generationOf(stamp));
  number(offsetOf(stamp));
  const usual = USUAL_CELLS.filter((cell) => (cells.get(cell) ?? 0) > 0);
  bytes.push(usual.reduce((mask, cell) => mask | (1 << USUAL_CELLS.indexOf(cell)), 0));
  for (const cell of usual) number(cells.get(cell) as number);

  for (const [cell, count] of cells) {
    if (usual.includes(cell)) continue;
    const [, metric = "", ...date] = DAY_CELL.exec(cell) ?? [];
    const place = METRICS.includes(metric) ? METRICS.indexOf(metric) : NAMED;
    bytes.push(place * 2 + Number(count < 0));
    if (place === NAMED) text(cell);
    else number(Number(date.join("")));
    number(Math.abs(count));
  }
  return Buffer.from(bytes);
}

export function unpackTotals(field: Buffer, value: Buffer): StampedCells {
  const reader = new Reader(value);
  if (field[0] === HASHED) reader.text();
  const stamp = positionOf(reader.number(), reader.number());
  const cells: Cells = new Map();
  const mask = reader.byte();
  USUAL_CELLS.forEach((cell, place) => {
    if (mask & (1 << place)) cells.set(cell, reader.number());
  });
  while (!reader.isAtEnd) {
    const tag = reader.byte();
    const date = (): string =>
      String(reader.number())
        .padStart(8, "0")
        .replace(/(\d\d)(\d\d)$/, "-$1-$2");
    const cell = tag >> 1 === NAMED ? reader.text() : `${METRICS[tag >> 1]}\t${date()}`;
    cells.set(cell, tag & 1 ? -reader.number() : reader.number());
  }
  return { stamp, cells };
}

class Reader {
  private readonly bytes: Buffer;
  private at = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  get isAtEnd(): boolean {
    return this.at >= this.bytes.length;
  }

  byte(): number {
    return this.bytes[this.at++] ?? 0;
  }

  /** Seven bits to a byte, lowest first. */
  number(): number {
    let value = 0;
    for (let weight = 1, byte = 0x80; byte >= 0x80; weight *= 0x80) {
      byte = this.byte();
      value += (byte & 0x7f) * weight;
    }
    return value;
  }

  text(): string {
    const length = this.number();
    this.at += length;
    return this.bytes.toString("utf8", this.at - length, this.at);
  }
}
