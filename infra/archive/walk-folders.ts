import type { KeyRange } from "../../schemas/history-keys.ts";

export interface Entry {
  name: string;
  isFolder: boolean;
}

export const rangeWith = (name: string, ranges: KeyRange[] = []): KeyRange | undefined =>
  ranges.find(({ from, to }) => name >= from && name < to);

/** The files under a folder. It opens no folder that has only names of `except`. */
export async function walkFolders(
  entriesOf: (folder: string) => Promise<Entry[]>,
  folder: string,
  except: KeyRange[] | undefined,
): Promise<string[]> {
  const found = (await entriesOf(folder)).map(({ name, isFolder }) => {
    const path = `${folder}/${name}`;
    if (!isFolder) return rangeWith(path, except) ? [] : [path];
    const isLeftOut = rangeWith(`${path}/`, except)?.to.startsWith(`${path}/`) === false;
    return isLeftOut ? [] : walkFolders(entriesOf, path, except);
  });
  return (await Promise.all(found)).flat();
}
