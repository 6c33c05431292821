import { useApi } from "../api/api.ts";
import { capitalized, dateTime, plural } from "../format.ts";
import { Card } from "../parts/page.tsx";
import { PartialBadge } from "../parts/partial.tsx";
import { Empty, Loaded, ShowMore } from "../parts/states.tsx";
import { useList } from "../state/use-list.ts";

const TITLES = new Map(Object.entries({ like: "Who liked", repost: "Who reposted", follow: "Who follows" }));
const MEMBERS_PER_STEP = 6;

/** Who has a toggle on, newest first. */
export function Members({ subject, metric, revision }: Record<"subject" | "metric" | "revision", string>) {
  const toggle = useApi().client.toggle(metric);
  const list = useList<{ actor?: string; commentId?: string; time: string }>(
    (page) => toggle.members(subject, page),
    [subject, metric],
    { step: MEMBERS_PER_STEP, revision },
  );
  return (
    <Card title={TITLES.get(metric) ?? capitalized(plural(metric))} aside={<PartialBadge of={list.value} />}>
      <Loaded load={list}>
        {({ items, reasons, hasMore }) =>
          items.length > 0 ? (
            <ul class="members">
              {items.map(({ actor, commentId, time }) => (
                <li key={actor ?? commentId}>
                  <bdi>{actor ?? commentId}</bdi>{" "}
                  <time class="muted small" dateTime={time}>
                    {dateTime(time)}
                  </time>
                </li>
              ))}
            </ul>
          ) : (
            !hasMore && <Empty title={reasons.length > 0 ? "Not known just now" : `No ${plural(metric)} yet`} />
          )
        }
      </Loaded>
      <ShowMore list={list} />
    </Card>
  );
}
