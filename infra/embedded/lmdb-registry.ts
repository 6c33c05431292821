import type { Database } from "lmdb";
import type { SchemaRegistry } from "../../core/ports/schema-registry.ts";
import type { Topic } from "../../schemas/avro.ts";
import type { LmdbFile } from "./lmdb-file.ts";

/** Lives in the log's own file, so that records and their schemas cannot be parted. */
export class LmdbRegistry implements SchemaRegistry {
  private readonly file: LmdbFile;
  private readonly schemas: Database<string, number>;

  constructor(file: LmdbFile) {
    this.file = file;
    this.schemas = file.table("schemas.v1", { encoding: "string" });
  }

  async register(_topic: Topic, schema: string): Promise<number> {
    const find = (): number | undefined => [...this.schemas.getRange()].find(({ value }) => value === schema)?.key;
    const add = (): number => {
      const id = this.schemas.getCount() + 1;
      this.schemas.putSync(id, schema);
      return id;
    };
    return this.file.read(find) ?? this.file.writeDurably(() => find() ?? add());
  }

  async schema(id: number): Promise<string | undefined> {
    return this.file.read(() => this.schemas.get(id));
  }
}
