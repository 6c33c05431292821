import { type ScryptOptions, scrypt, scryptSync, timingSafeEqual } from "node:crypto";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { pause } from "../waiting.ts";

/** A stored password is `scrypt$N$r$p$SALT$HASH`, so the cost can be raised for new ones. This one takes 16 MiB. */
const COST = { N: 2 ** 14, r: 8, p: 5 };
const HASH_BYTES = 32;
export const SALT_BYTES = 16;

const derive = promisify<string, Buffer, number, ScryptOptions, Buffer>(scrypt);
const inTurn = pLimit(1);
let restsUntil = 0;

/** One at a time in a process, off its thread, and with as long a rest after each. So hashing takes half a core at most. */
function slowHash(password: string, salt: Buffer, cost: ScryptOptions): Promise<Buffer> {
  return inTurn(async () => {
    await pause(Math.max(0, restsUntil - performance.now()));
    const startedAt = performance.now();
    const hash = await derive(normalPassword(password), salt, HASH_BYTES, cost);
    restsUntil = 2 * performance.now() - startedAt;
    return hash;
  });
}

/** Keyboards differ in how they write an accent. */
export const normalPassword = (password: string): string => password.normalize("NFKC");

const stored = (salt: Buffer, hash: Buffer): string =>
  ["scrypt", COST.N, COST.r, COST.p, salt.toString("base64url"), hash.toString("base64url")].join("$");

export async function hashPassword(password: string, salt: Buffer): Promise<string> {
  return stored(salt, await slowHash(password, salt, COST));
}

/** For a command that serves nobody meanwhile. */
export function hashPasswordNow(password: string, salt: Buffer): string {
  return stored(salt, scryptSync(normalPassword(password), salt, HASH_BYTES, COST));
}

export async function isPassword(guess: string, storedHash: string): Promise<boolean> {
  const [, N, r, p, salt = "", hash = ""] = storedHash.split("$");
  const cost = { N: Number(N), r: Number(r), p: Number(p) };
  return timingSafeEqual(await slowHash(guess, Buffer.from(salt, "base64url"), cost), Buffer.from(hash, "base64url"));
}
