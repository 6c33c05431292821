import { isAscii, isUtf8 } from "node:buffer";

/** All that turns a file's bytes into text. A row is known by its text, so what a row reads as can never change. */

export interface TextOptions {
  /** A label of the WHATWG Encoding Standard. */
  encoding?: string | undefined;
  /** Called once if rows are read as Windows-1252 and nobody has said that they are. */
  onGuess?(message: string): void;
}

export class WrongEncoding extends Error {}

const WESTERN = new TextDecoder("windows-1252");
/** Streaming also avoids a shortcut by which some versions of Node read Windows-1252 as Latin-1. */
const STREAM = { stream: true };
/**
 * What other scripts look like as Windows-1252, and its own languages do not: a byte that it leaves unused or hardly uses,
 * four letters in a row beyond ASCII, or signs on both sides of one. Statistical detectors err both ways on a few short rows.
 */
const NOT_WESTERN = /[\x81\x83\x88\x8d\x8f\x90\x98\x9d]|.{4}|[\x80-\x9f].[\x80-\x9f]/s;

/** The encoding's own name. Throws if the label is unknown. */
export const encodingOf = (label: string): string => new TextDecoder(label).encoding;

/** A row of a file that `transcoderFor` has passed. Files that were joined may have both kinds. */
export function textOf(bytes: Buffer, start: number, end: number): string {
  const text = bytes.toString("utf8", start, end);
  const isWestern = text.includes("\ufffd") && !isUtf8(bytes.subarray(start, end));
  return isWestern ? WESTERN.decode(bytes.subarray(start, end), STREAM) : text;
}

/** Turns the chunks of UTF-16, or of an encoding that is named, into UTF-8. Any others are left to `textOf`. */
export function transcoderFor(head: Buffer, { encoding, onGuess }: TextOptions = {}): (chunk: Buffer) => Buffer {
  const known = encoding ?? utf16Of(head);
  const decoder = new TextDecoder(known ?? "utf-8", { fatal: encoding !== undefined || known === undefined });
  let isWestern = false;
  return (chunk) => {
    try {
      if (known) return Buffer.from(decoder.decode(chunk, STREAM));
      if (!isWestern && !isAscii(chunk)) decoder.decode(chunk, STREAM);
    } catch {
      if (known) throw new WrongEncoding(`the text is not ${known}, which --encoding names`);
      requireWestern(chunk);
      isWestern = true;
      onGuess?.("the text is not UTF-8, and is read as Windows-1252; name any other with --encoding");
    }
    return chunk;
  };
}

/** By its mark, or by the zero byte that an ASCII first character has. */
function utf16Of([first, second]: Buffer): string | undefined {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  return (first === 0xfe && second === 0xff) || (first === 0 && second) ? "utf-16be" : undefined;
}

function requireWestern(chunk: Buffer): void {
  const runs = chunk.toString("latin1").match(/[\x80-\xff]+/g) ?? [];
  if (!runs.some((run) => NOT_WESTERN.test(run) && !isUtf8(Buffer.from(run, "latin1")))) return;
  throw new WrongEncoding(
    "the text is neither UTF-8 nor Western; give --encoding, such as shift_jis, gbk, euc-kr, windows-1251 or windows-1252",
  );
}
