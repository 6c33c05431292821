/** Does up to `atOnce` items at a time. After a failure it begins no other, and throws once those under way have ended. */
export async function sideBySide<Item, Result>(
  items: Item[],
  atOnce: number,
  task: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const failures: unknown[] = [];
  const waiting = items.entries();
  async function work(): Promise<void> {
    for (const [at, item] of waiting) {
      if (failures.length > 0) return;
      results[at] = await task(item);
    }
  }
  await Promise.all(Array.from({ length: atOnce }, () => work().catch((error) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
  return results;
}
