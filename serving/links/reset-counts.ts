import { Outage } from "../../core/errors.ts";
import { activity } from "../../schemas/activity.ts";
import { type Link, linkSubject } from "../../schemas/link.ts";
import { awaitWrite } from "../await-write.ts";
import type { LinkPorts } from "./link-ports.ts";

/**
 * Takes the tallies of ended links to zero, and returns once that is counted: the next owner of a key never sees the
 * last one's numbers. Id and time come from the old link, so the resets of rival claims are duplicates of one another.
 */
export async function resetCounts(ports: LinkPorts, links: Link[]): Promise<void> {
  if (links.length === 0) return;
  await ports.directory.refresh();
  const tallies = ports.directory.metrics.filter(({ kind }) => kind === "tally");
  const resets = links.flatMap(({ key, claim, createdAt }) =>
    tallies.map(({ name }) =>
      activity({ kind: "reset", subject: linkSubject(key), metric: name, time: createdAt, id: `${claim}.${name}` }),
    ),
  );
  const subjects = links.map(({ key }) => linkSubject(key));
  const doubtsAbout = await awaitWrite(ports, (await ports.producer.send(resets)).token, subjects);
  if (subjects.some((subject) => doubtsAbout(subject).length > 0)) {
    throw new Outage("store-unavailable", "The counts of the alias's last link could not be reset in time.");
  }
}
