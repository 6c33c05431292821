import type { ApiKey } from "../../core/access/api-keys.ts";
import type { Metric } from "../../core/counts/metrics.ts";
import { BadRequest, unlessOutage } from "../../core/errors.ts";
import { bareName } from "../../schemas/access/workspace-names.ts";
import { linkNameOf } from "../../schemas/links/link-names.ts";
import type { WriteToken } from "../../schemas/log/token.ts";
import { quoted } from "../../schemas/text.ts";
import { awaitFeeds, awaitWrite, type Doubts } from "../await-write.ts";
import { FeedRead } from "../feeds/feed-read.ts";
import { isForeign } from "../links/foreign-subjects.ts";
import type { ApiPorts } from "./api-ports.ts";

/** The steps that the routes which read subjects begin with. */

type After = { after?: WriteToken | undefined };
export type Read = { apiKey: ApiKey; query: After };

export async function checkAccess({ links }: ApiPorts, apiKey: ApiKey, subjects: string[]): Promise<void> {
  const ofLinks = subjects.filter((subject) => linkNameOf(subject) !== undefined);
  const verdicts = await Promise.all(ofLinks.map((subject) => isForeign(links, apiKey, subject)));
  const foreign = ofLinks[verdicts.indexOf(true)];
  if (foreign !== undefined)
    throw new BadRequest("not-your-link", `${quoted(bareName(foreign))} is another user's link.`);
}

/** Checks that the key may read the subjects, and waits for the write that the request names. */
export async function prepare(ports: ApiPorts, { apiKey, query }: Read, subjects: string[]): Promise<Doubts> {
  await checkAccess(ports, apiKey, subjects);
  return query.after ? awaitWrite(ports, query.after, subjects) : () => [];
}

/** Waits for the write that the request names. */
export async function beginFeedRead(ports: ApiPorts, { after }: After): Promise<FeedRead> {
  const isSeen = !after || (await awaitFeeds(ports, after));
  const read = await FeedRead.begin(ports);
  if (!isSeen) read.doubt("write-not-seen");
  return read;
}

/** The metric that `nameOf` calls `name`. It gives no name for a metric that is of no use here. */
export async function findMetric(
  { directory }: ApiPorts,
  { workspace }: ApiKey,
  name: string,
  nameOf: (metric: Metric) => string | undefined = (metric) => metric.name,
): Promise<Metric> {
  const find = (): Metric | undefined => directory.metricsOf(workspace).find((metric) => nameOf(metric) === name);
  // It may have been declared a moment ago.
  if (!find()) await unlessOutage(directory.refresh());
  const metric = find();
  if (metric) return metric;
  const known = directory
    .metricsOf(workspace)
    .flatMap((each) => nameOf(each) ?? [])
    .join(", ");
  throw new BadRequest("unknown-metric", `metric must be one of ${known}, not ${quoted(name)}.`);
}
