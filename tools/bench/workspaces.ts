import { catchUp } from "../../app/catch-up.ts";
import type { Environment } from "../../app/settings/variables.ts";
import { createApiKey } from "../../core/access/api-keys.ts";
import { sideBySide } from "../../core/side-by-side.ts";
import { Tallyhouse } from "../../producers/client/client.ts";
import { withDeployment } from "./deployment.ts";
import { timeCalls } from "./load.ts";
import { peakMb } from "./peak-memory.ts";
import { secondsOf } from "./rounds.ts";

const CLIENTS = 32;
const FURTHER_KEYS = 100;
const SUBJECT = "post:1";

/** Many customers, each with a key and a click on the same subject, and what they add to the start of an edge. */
export function measureWorkspaces(mode: string, env: Environment, count: number): Promise<void> {
  return withDeployment(mode, env, async ({ installation, edge: { url }, serve, report }) => {
    const { key } = await createApiKey(installation, { name: "operator", scopes: ["admin"] });
    const operator = new Tallyhouse({ url, key });
    const newKey = (workspace: string) => new Tallyhouse({ url, key, workspace }).keys.create({ name: "customer" });

    async function startEdge(workspaces: number): Promise<void> {
      let pid = 0;
      const seconds = await secondsOf(async () => ({ pid } = await serve("api")));
      console.log(
        `${mode.padEnd(9)} an edge starts with ${workspaces} workspaces: ${seconds.toFixed(1)} s  ${peakMb(pid).toFixed(0)} MB`,
      );
      process.kill(pid);
    }

    const customers: Tallyhouse[] = [];
    async function addCustomer(name: string): Promise<void> {
      await operator.workspaces.create({ name });
      const customer = new Tallyhouse({ url, key: (await newKey(name)).key });
      await customer.send({ type: "click", subject: SUBJECT });
      customers.push(customer);
    }

    await startEdge(0);
    const names = Array.from({ length: count }, (_, index) => `w${index}`);
    const seconds = await secondsOf(() => sideBySide(names, CLIENTS, addCustomer));
    console.log(`${mode.padEnd(9)} making ${count} workspaces: ${seconds.toFixed(0)} s`);

    await catchUp(installation);
    await sideBySide(customers, CLIENTS, checkOneClick);

    let keys = 0;
    const addKey = () => newKey("w0");
    report("a further key", await timeCalls(1, () => keys++ < FURTHER_KEYS, addKey));
    await startEdge(count);
  });
}

async function checkOneClick(customer: Tallyhouse): Promise<void> {
  const total = (await customer.counts.get(SUBJECT)).counts.click?.total;
  if (total !== 1) throw new Error(`A workspace has ${total} clicks, not its own one.`);
}
