import { expect, test } from "vitest";
import { Outage } from "../../core/errors.ts";
import { unavailable } from "../../infra/server-address.ts";

const SERVER = { name: "Kafka", address: "k:1", setting: "S" };

function thrownBy(task) {
  try {
    task();
  } catch (error) {
    return error;
  }
}

test("a mistake in the program is not an outage, and a server's short or failed answer is", () => {
  const bugs = [() => undefined.length, () => Buffer.from(undefined), () => Array(-1)].map(thrownBy);
  for (const bug of bugs) expect(unavailable(SERVER, bug)).toBe(bug);
  const failures = [new Error("ECONNREFUSED"), thrownBy(() => Buffer.alloc(1).readInt32BE()), "not connected"];
  for (const failure of failures) expect(unavailable(SERVER, failure)).toBeInstanceOf(Outage);
});
