import { constants, createReadStream } from "node:fs";
import { access, stat } from "node:fs/promises";
import progress from "cli-progress";
import { InvalidArgumentError, Option } from "commander";
import { BadRequest, messageOf } from "../../core/errors.ts";
import type { FileSource } from "../../producers/files/read-file.ts";
import { encodingOf } from "../../producers/files/text-encoding.ts";
import { DATE_ORDERS } from "../../producers/files/written-times.ts";

export const STDIN = "-";

export interface Input {
  file: string;
  size: number;
  /** False for a pipe, which can be read only once. */
  isFile: boolean;
}

export const dateOrderOption = (): Option =>
  new Option("--date-order <order>", "whether 03/04/2025 has its day or its month first").choices(DATE_ORDERS);

export const encodingOption = (): Option =>
  new Option("--encoding <name>", "such as shift_jis (default: UTF-8, UTF-16 or Windows-1252)").argParser((label) => {
    try {
      return encodingOf(label);
    } catch {
      throw new InvalidArgumentError("It must be an encoding that browsers know, like shift_jis or windows-1251.");
    }
  });

export async function checkInput(file: string): Promise<Input> {
  if (file === STDIN) return { file, size: 0, isFile: false };
  try {
    await access(file, constants.R_OK);
    const stats = await stat(file);
    if (stats.isDirectory()) throw new Error("it is a folder");
    return { file, size: stats.size, isFile: stats.isFile() };
  } catch (error) {
    throw new BadRequest("unreadable-file", `Cannot read ${file}: ${messageOf(error)}`);
  }
}

/** Shows on a terminal how far the task has read. */
export async function withInput<T>(
  { file, size, isFile }: Input,
  task: (source: FileSource) => Promise<T>,
): Promise<T> {
  const bar = new progress.SingleBar(
    { format: "{bar} {percentage}%  {eta_formatted} left", clearOnComplete: true },
    progress.Presets.shades_classic,
  );
  async function* bytes(): AsyncIterable<Buffer> {
    for await (const chunk of file === STDIN ? process.stdin : createReadStream(file)) {
      bar.increment(chunk.length);
      yield chunk;
    }
  }
  if (size > 0) bar.start(size, 0);
  return task({ bytes: bytes(), reopen: isFile ? () => createReadStream(file) : undefined }).finally(() => bar.stop());
}
