import type { Risk } from "../../core/ports/inspection.ts";

/** At its limit Redis refuses writes, and counting stops. */
const FULL_SHARE = 0.9;

export function evictionRisk(policy: string): Risk {
  return {
    level: "danger",
    found: `maxmemory-policy is ${policy}, so Redis may drop recent counts without a sign.`,
    mend: "CONFIG SET maxmemory-policy noeviction, and put the same in redis.conf. The counts are then read from the log again.",
  };
}

/** From the text of `INFO memory`, since hosted servers often forbid `CONFIG`. */
export function redisRisks(info: string): Risk[] {
  const field = (name: string): string | undefined => new RegExp(`^${name}:(\\S+)`, "m").exec(info)?.[1];
  const [policy = "unknown", used, limit] = ["maxmemory_policy", "used_memory", "maxmemory"].map(field);
  const risks: Risk[] = [];
  if (policy !== "noeviction") risks.push(evictionRisk(policy));
  const share = Number(used) / Number(limit);
  if (Number(limit) > 0 && share >= FULL_SHARE) {
    risks.push({
      level: "warning",
      found: `Redis uses ${Math.round(share * 100)}% of its maxmemory.`,
      mend: "Raise maxmemory, or lower TALLYHOUSE_CACHE_MB. `tallyhouse reconcile` frees the recent counts.",
    });
  }
  return risks;
}
