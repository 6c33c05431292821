import { totalmem } from "node:os";
import { machineCores } from "../../core/machine-cores.ts";

const MOST_BY_DEFAULT = 8;
/** Several times what a process takes, so that a container which was sized for one does not get two. */
const BYTES_PER_CORE = 1024 ** 3;

/** How many processes a server runs unless it is told. */
export function usableCores(): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  return Math.max(1, Math.floor(Math.min(MOST_BY_DEFAULT, machineCores(), memory / BYTES_PER_CORE)));
}
