import { isoTime } from "../../core/calendar.ts";
import { hasActors, type Metric } from "../../core/counts/metrics.ts";
import { SUBJECT, TEXT } from "../../core/shapes.ts";
import { beside } from "../../schemas/access/workspace-names.ts";
import { memberRow, totalsRow } from "../../schemas/counts/rows.ts";
import { MAX_NAME_BYTES, nameProblem } from "../../schemas/text.ts";
import { awaitWholeWrite } from "../await-write.ts";
import { freshnessOf } from "../freshness.ts";
import type { ApiPorts } from "../http/api-ports.ts";
import { type App, operationsOf } from "../http/operation.ts";
import { findMetric, prepare } from "../http/read-request.ts";
import { OF_SUBJECT, textWithout } from "../http/shapes.ts";
import { stored } from "../http/stored-names.ts";
import { visibleFrom } from "../links/earlier-link.ts";
import { isForeign } from "../links/foreign-subjects.ts";
import { membersOf, subjectsOf } from "./members.ts";
import type { MergedRow } from "./merged-rows.ts";
import { listsMembers, membersPage, READS_STATE, setToggle, stateOf, TURNS } from "./toggles.ts";

/** A toggle is named in a path by its name and an s. */
const pluralOf = ({ kind, name }: Metric): string | undefined => (kind === "toggle" ? `${name}s` : undefined);
const pluralWithActors = (metric: Metric): string | undefined =>
  hasActors(metric.name) ? pluralOf(metric) : undefined;

const operation = operationsOf("Toggles");

const ACTOR = textWithout("The actor", nameProblem).meta({ maxLength: MAX_NAME_BYTES });
const OF_TOGGLES = { toggles: TEXT.meta({ description: "A toggle's name and an s", examples: ["likes", "comments"] }) };
const params = { ...OF_SUBJECT, ...OF_TOGGLES, member: ACTOR.describe("The actor, or for comments the comment's id") };

const TURN_ON = operation({ id: "turnOn", summary: "Like, or turn another toggle on", params, ...TURNS });
const TURN_OFF = operation({ id: "turnOff", summary: "Unlike, or turn another toggle off", params, ...TURNS });
const GET_TOGGLE = operation({ id: "getToggle", summary: "Whether a member has it on", params, ...READS_STATE });

const LIST_MEMBERS = operation({
  id: "listMembers",
  summary: "Who has it on, newest first",
  params: { ...OF_SUBJECT, ...OF_TOGGLES },
  ...listsMembers({ actor: TEXT.optional(), commentId: TEXT.optional() }),
});

const LIST_TOGGLED = operation({
  id: "listToggled",
  summary: "What a user has it on for, newest first",
  params: { user: stored(ACTOR.clone()), ...OF_TOGGLES },
  ...listsMembers({ subject: SUBJECT }),
});

export function toggleRoutes(app: App, ports: ApiPorts): void {
  const ofMember = "/subjects/:subject/:toggles/:member";

  for (const [method, options, on] of [
    ["put", TURN_ON, true],
    ["delete", TURN_OFF, false],
  ] as const) {
    app[method](ofMember, options, async (request) => {
      const { subject, toggles, member } = request.params;
      const metric = await findMetric(ports, request.apiKey, toggles, pluralOf);
      return setToggle(ports, request, { subject, metric: metric.name, member, on });
    });
  }

  app.get(ofMember, GET_TOGGLE, async (request) => {
    const { subject, toggles, member } = request.params;
    const metric = await findMetric(ports, request.apiKey, toggles, pluralOf);
    const row = memberRow(subject, metric.name, member);
    const doubts = (await prepare(ports, request, [subject]))(subject);
    // The totals can show that history has no member to look for.
    const word = (await ports.rows.read([row, totalsRow(subject)])).get(row) as MergedRow;
    const isOn = (word.onSince ?? -1) >= (await visibleFrom(ports, request.apiKey, subject));
    return { ...stateOf(metric.name, isOn), time: isOn ? isoTime(word.onSince) : null, ...freshnessOf([word], doubts) };
  });

  app.get("/subjects/:subject/:toggles", LIST_MEMBERS, async (request) => {
    const { subject, toggles } = request.params;
    const { name } = await findMetric(ports, request.apiKey, toggles, pluralOf);
    const field = hasActors(name) ? "actor" : "commentId";
    const from = await visibleFrom(ports, request.apiKey, subject);
    const listing = { ...membersOf(subject, name, ports.partitions), from };
    const doubts = (await prepare(ports, request, [subject]))(subject);
    return membersPage(ports, request.query, listing, { doubts, show: (name) => ({ [field]: name }) });
  });

  app.get("/users/:user/:toggles", LIST_TOGGLED, async ({ apiKey, params, query }) => {
    const { name } = await findMetric(ports, apiKey, params.toggles, pluralWithActors);
    const isHidden = async (listed: string, time: number): Promise<boolean> => {
      const subject = beside(params.user, listed);
      return (await isForeign(ports.links, apiKey, subject)) || time < (await visibleFrom(ports, apiKey, subject));
    };
    const listing = { ...subjectsOf(params.user, name, ports.partitions), isHidden };
    const doubts = await awaitWholeWrite(ports, query.after);
    return membersPage(ports, query, listing, { doubts, show: (subject) => ({ subject }) });
  });
}
