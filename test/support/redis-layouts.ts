import { openStack } from "../../tools/stack/stack.ts";

/** Redis alone, in one of its layouts. `settings` go over those of the shared servers. */
export async function startRedis(dir, redis, atEnd) {
  const stack = await openStack(dir, () => {}, { brokers: 1, gateways: 1, redis });
  const names = stack.names.filter((name) => /^(redis|sentinel)/.test(name));
  atEnd(() => stack.kill(names));
  await stack.start(names);
  const settings = Object.entries(stack.settings).filter(([name]) => name.startsWith("TALLYHOUSE_REDIS"));
  return { stack, settings: Object.fromEntries(settings) };
}
