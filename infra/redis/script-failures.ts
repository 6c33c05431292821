import { STORE_UNFIT, Unfit } from "../../core/errors.ts";
import { evictionRisk } from "./redis-risks.ts";

/** Redis names the script in any error that arose inside it. */
const IN_SCRIPT = /user_script/;
/** What a sound script can meet: the server's state, its access rules, or a slot that is moving. */
const OF_SERVER =
  /\b(OOM|READONLY|MISCONF|NOREPLICAS|MASTERDOWN|CLUSTERDOWN|TRYAGAIN|NOPERM|ACL)\b|user executing|killed by user|non local key|cluster is down|read.?only|Write commands not allowed/;

export function isBugInScript({ message }: Error): boolean {
  return IN_SCRIPT.test(message) && !OF_SERVER.test(message);
}

/** If the error is the refusal of `eviction.lua`. */
export function evictionRefusal({ message }: Error, setting: string): Unfit | undefined {
  const policy = /^(?:ERR )?EVICTS (\S+)/.exec(message)?.[1];
  if (policy === undefined) return undefined;
  const { found, mend } = evictionRisk(policy);
  return new Unfit(STORE_UNFIT, `The Redis of ${setting} is refused: ${found} Run ${mend}`);
}
