import { afterAll, onTestFinished } from "vitest";
import { openStores } from "../../app/open-stores.ts";
import { readSettings } from "../../app/settings/settings.ts";
import { newEnvironment, silentLogger } from "./environment.ts";

/** Empty stores of the mode that the project runs in. */
export async function newStores({ env = {}, now = Date.now, atEnd = onTestFinished } = {}) {
  const environment = newEnvironment(env, atEnd);
  const settings = readSettings(environment);
  const stores = await openStores(settings, silentLogger, now);
  atEnd(() => stores.close());
  return { stores, settings, environment };
}

/** One set for a whole file. */
export async function sharedStores(env = {}) {
  const cleanUps = [];
  afterAll(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  });
  return (await newStores({ env, atEnd: (cleanUp) => cleanUps.push(cleanUp) })).stores;
}

/** A store whose method calls all go through `around(method, args, call)`. `target` is asked at each call. */
export function intercepted(target, around) {
  return new Proxy(
    {},
    {
      get(_, method) {
        if (method === "then" || typeof target()[method] !== "function") return undefined;
        return (...args) =>
          around(method, args, (...changed) => target()[method](...(changed.length ? changed : args)));
      },
    },
  );
}

export async function collect(pages) {
  const all = [];
  for await (const page of pages) all.push(...page);
  return all;
}
