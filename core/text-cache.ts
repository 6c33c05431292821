import { LRUCache } from "lru-cache";

/**
 * A cache whose keys come from input. V8 makes a part of a string point into the whole, so a key of 20 characters could
 * keep a request of 160 KB alive. This keeps a copy.
 */
export class TextCache<V extends {}> extends LRUCache<string, V> {
  override set(key: string, value: V | undefined, options?: LRUCache.SetOptions<string, V, unknown>): this {
    return super.set(structuredClone(key), value, options);
  }
}
