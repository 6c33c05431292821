import type { Routes } from "./routes.generated.ts";

/** The API's shapes, by the ids of its operations. They come from the routes, and need no type of the server. */

/** What a caller gives may be read-only, and an optional field may be undefined. */
export type Given<Fields> = {
  [Name in keyof Fields]: Loosened<Fields[Name]> | (undefined extends Fields[Name] ? undefined : never);
};
type Loosened<Value> = Value extends (infer Item)[]
  ? readonly Item[]
  : string extends keyof Value
    ? Partial<Value>
    : Value;

export type Query<Id extends keyof Routes> = Given<Routes[Id]["query"]>;
export type Body<Id extends keyof Routes> = Given<Exclude<Routes[Id]["body"], unknown[]>>;
export type Answer<Id extends keyof Routes> = Routes[Id]["answer"];
