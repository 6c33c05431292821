import { z } from "zod";
import { WEB_URL } from "../links/link.ts";

export const WEBHOOK_EVENTS = [
  "link.created",
  "link.updated",
  "link.deleted",
  "link.clicked",
  "count.reached",
] as const;

/** With no subject it holds for each one. */
const THRESHOLD = z.strictObject({ metric: z.string(), count: z.int().positive(), subject: z.string().optional() });
export type Threshold = z.infer<typeof THRESHOLD>;

/** It is stored under its id, with its workspace's prefix, and never changes. */
export const WEBHOOK = z.strictObject({
  url: WEB_URL,
  events: z.array(z.enum(WEBHOOK_EVENTS)),
  thresholds: z.array(THRESHOLD),
  secret: z.string().regex(/^whsec_[A-Za-z0-9+/]{32}$/),
});

/** Besides its creation. With no `delivery`, all that were given up are sent again. */
export const WEBHOOK_COMMANDS = {
  delete: z.strictObject({}),
  test: z.strictObject({}),
  resend: z.strictObject({ delivery: z.string().optional() }),
};
