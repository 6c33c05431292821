import { join } from "node:path";
import { onTestFinished } from "vitest";
import { LmdbFile } from "../../infra/embedded/lmdb-file.ts";
import { LmdbLive } from "../../infra/embedded/lmdb-live.ts";
import { tempDir } from "../support/environment.ts";
import { intercepted } from "../support/stores.ts";

const WRITES = new Set(["start", "apply", "raiseFloor", "sweep", "forgetIds"]);

/** The embedded live store, with a journal of its writes from which any earlier state can be built again. */
export class ForgetfulLive {
  journal = [];
  dir = tempDir();
  files = 0;
  current = this.emptyStore();

  store = intercepted(
    () => this.current,
    (method, args, call) => (WRITES.has(method) ? this.write(method, args, call) : call()),
  );

  async write(method, args, call) {
    this.journal.push([method, args]);
    return call();
  }

  /** Keeps only the first writes. None is a wipe. */
  async rollBackTo(writes) {
    this.journal.length = writes;
    this.current = this.emptyStore();
    await Promise.all(
      this.journal.filter(([method]) => method !== "sweep").map(([method, args]) => this.current[method](...args)),
    );
  }

  emptyStore() {
    const file = new LmdbFile(join(this.dir, `${this.files++}.mdb`));
    onTestFinished(() => file.close());
    return new LmdbLive(file);
  }
}
