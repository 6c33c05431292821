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
 * four letters in a row beyond ASCII, three that are a whole word, or signs on both sides of one. Statistical detectors err
 * both ways on a few short rows.
 */
const NOT_WESTERN =
  /[\x81\x83\x88\x8d\x8f\x90\x98\x9d]|[\x80-\xff]{4}|^[\xc0-\xff]{3}$|[\x80-\x9f][\x80-\xff][\x80-\x9f]/;
/** What may be part of a character of UTF-8 that the next chunk or the last has the rest of. */
const SPLIT = /^[\x80-\xbf]{1,3}|[\xc0-\xff][\x80-\xbf]{0,2}$/g;

/** The encoding's own name. Throws if the label is unknown. */
export const encodingOf = (label: string): string => new TextDecoder(label).encoding;

/** A row of a file that `transcoderFor` has passed. Files that were joined may have both kinds. */
export function textOf(bytes: Buffer, start: number, end: number): string {
  const text = bytes.toString("utf8", start, end);
  const isWestern = text.includes("\ufffd") && !isUtf8(bytes.subarray(start, end));
  return isWestern ? WESTERN.decode(bytes.subarray(start, end), STREAM) : text;
}

/** Takes each chunk of a file, and then nothing, to say that the file has ended. */
export type Transcoder = (chunk?: Buffer) => Buffer;

/** Turns the chunks of UTF-16, or of an encoding that is named, into UTF-8. Any others are left to `textOf`. */
export function transcoderFor(head: Buffer, { encoding, onGuess }: TextOptions = {}): Transcoder {
  const known = encoding ?? utf16Of(head);
  if (known === undefined) return checkedForScript(onGuess);
  const decoder = new TextDecoder(known, { fatal: encoding !== undefined });
  return (chunk) => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch {
      throw new WrongEncoding(`the text is not ${known}, which --encoding names`);
    }
  };
}

function checkedForScript(onGuess: TextOptions["onGuess"]): Transcoder {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let [isWestern, last] = [false, ""];
  function isStillUtf8(chunk: Buffer | undefined): boolean {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined }) !== undefined;
    } catch {
      return false;
    }
  }
  return (chunk) => {
    if (chunk && isAscii(chunk) && last === "") return chunk;
    const text = chunk ? chunk.toString("latin1") : last;
    if (isWestern || !isStillUtf8(chunk)) {
      requireWestern(chunk ? text.replace(SPLIT, "") : text);
      if (!isWestern) onGuess?.("the text is not UTF-8, and is read as Windows-1252; name any other with --encoding");
      isWestern = true;
    }
    last = /[\xc0-\xff][\x80-\xff]*$/.exec(text.slice(-8))?.[0] ?? "";
    return chunk ?? Buffer.alloc(0);
  };
}

/** By its mark, or by the zero byte that an ASCII first character has. */
function utf16Of([first, second]: Buffer): string | undefined {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  return (first === 0xfe && second === 0xff) || (first === 0 && second) ? "utf-16be" : undefined;
}

function requireWestern(text: string): void {
  const runs = text.match(/[a-z]?[\x80-\xff]+[a-z]?/gi) ?? [];
  if (!runs.some((run) => NOT_WESTERN.test(run) && !isUtf8(Buffer.from(run, "latin1")))) return;
  throw new WrongEncoding(
    "the text is neither UTF-8 nor Western; give --encoding, such as shift_jis, gbk, euc-kr, windows-1251 or windows-1252",
  );
}
