import { expect, onTestFinished, test } from "vitest";
import { totalsRow } from "../../schemas/counts/rows.ts";
import { rowKey } from "../../schemas/history-keys.ts";
import { Wire } from "../../tools/chaos/wire.ts";
import { hbaseAdmin } from "../../tools/stack/hbase-admin.ts";
import { stack } from "../support/environment.ts";
import { collect, newStores } from "../support/stores.ts";
import { times } from "../support/world.ts";

test("history gives no error and no wrong row while a region splits and one of two gateways goes", async () => {
  const wire = await Wire.to([stack.ports.hbaseGateway]);
  onTestFinished(() => wire.close());
  const urls = [stack.settings.TALLYHOUSE_HBASE_URL, `http://127.0.0.1:${wire.relays[stack.ports.hbaseGateway]}`];
  const { stores, environment } = await newStores({ env: { TALLYHOUSE_HBASE_URL: urls.join(", ") } });
  const keys = times(300, (index) => rowKey(0, totalsRow(`post:${index}`))).sort();
  // Rising ids fall on both sides of the middle of a partition's keys.
  expect(keys.filter((key) => key < "008").length).toBeGreaterThan(100);
  expect(keys.filter((key) => key > "008").length).toBeGreaterThan(100);

  let stamp = 0;
  async function round() {
    stamp++;
    const rows = keys.map((key) => ({ key, stamp, value: String(stamp) }));
    await stores.history.put(rows);
    expect([...(await stores.history.get(keys)).values()].map((row) => row.stamp)).toEqual(keys.map(() => stamp));
    expect(await collect(stores.history.scan({ from: "00", to: "01" }, 200))).toEqual(rows);
  }
  await round();
  let isSplit = false;
  const split = hbaseAdmin(stack, "split", `${environment.TALLYHOUSE_NAMESPACE}_history`).finally(
    () => (isSplit = true),
  );
  while (!isSplit) await round();
  await split;
  for (const fail of [() => wire.silence(true), () => wire.close()]) {
    fail();
    await round();
  }
});
