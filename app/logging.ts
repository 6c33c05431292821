import { type DestinationStream, pino } from "pino";
import { messageOf } from "../core/errors.ts";
import type { Logger } from "../core/ports/logger.ts";

/** One JSON object a line. */
export function openLogger(level: string, destination: DestinationStream = process.stderr): Logger {
  return pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime, serializers: { err } }, destination);
}

/** Libraries hang sockets, requests and commands on their errors, with addresses and passwords in them. */
function err(error: unknown): object {
  if (!(error instanceof Error)) return { message: messageOf(error) };
  const { type, message, stack } = pino.stdSerializers.err(error);
  return { type, message, stack };
}
