import { z } from "zod";
import { decode, encode, v } from "../history-values.ts";
import { WEBHOOK_EVENTS } from "./webhook.ts";

export const MESSAGE_TYPES = [...WEBHOOK_EVENTS, "webhook.test"] as const;

/** The body of a delivery. */
const MESSAGE = z.object({
  type: z.enum(MESSAGE_TYPES),
  timestamp: z.string(),
  data: z.record(z.string(), z.unknown()),
});
export type Message = z.infer<typeof MESSAGE>;

const CHANGE = z.union([
  /** `event` is the same wherever the log has this change again. */
  z.object({ kind: z.literal("link"), workspace: z.string(), event: z.string(), message: MESSAGE }),
  z.object({
    kind: z.enum(["test", "resend", "delete"]),
    webhook: z.string(),
    event: z.string(),
    time: z.int(),
    delivery: z.string().optional(),
  }),
]);
export type Change = z.infer<typeof CHANGE>;

const DELIVERY = z.object({
  id: z.string(),
  message: MESSAGE,
  attempts: z.int(),
  /** Why the last attempt failed, or why there was none. */
  error: z.string().nullable(),
});
export type Delivery = z.infer<typeof DELIVERY>;

export const OUTCOMES = ["delivered", "waiting", "failed"] as const;

/** It holds nothing of the message, so an erasure has nothing to do here. */
const ATTEMPT = DELIVERY.omit({ message: true }).extend({
  type: z.enum(MESSAGE_TYPES),
  status: z.enum(OUTCOMES),
  time: z.int(),
});
export type Attempt = z.infer<typeof ATTEMPT>;

function format<T>(shape: z.ZodType<T>) {
  const row = z.object({ v, value: shape });
  return { encode: (value: T): string => encode({ value }), decode: (text: string): T => decode(text, row).value };
}

export const CHANGE_ROW = format(CHANGE);
export const DELIVERY_ROW = format(DELIVERY);
/** The latest are first. `failingSince` is the time of the first failure after the last success. */
export const ATTEMPTS_ROW = format(z.object({ latest: z.array(ATTEMPT), failingSince: z.int().nullable() }));
/** A position, a time or a count. */
export const NUMBER_ROW = format(z.int());
