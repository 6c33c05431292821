import type * as client from "../../producers/client/client.ts";
import type { Dimension } from "../../schemas/activity.ts";
import type { LinkSettings } from "../../schemas/links/link.ts";
import type { Breakdown } from "../../serving/counts/breakdown.ts";
import type { Counts, MetricCounts } from "../../serving/counts/counts.ts";
import type { Series } from "../../serving/counts/series.ts";
import type { Top, TopQuery } from "../../serving/counts/top.ts";
import type { Visitors } from "../../serving/counts/visitors.ts";

/** The client declares the wire's shapes anew. The type check fails here when the server's move away from them. */

type Fits<Given extends Taken, Taken> = Given;

export type Answers = [
  Fits<Omit<Counts, "counts">, Omit<client.Counts, "counts">>,
  Fits<MetricCounts, client.MetricCounts>,
  Fits<Series, client.Series>,
  Fits<Breakdown, Omit<client.Breakdown, "next">>,
  Fits<Visitors, client.Visitors>,
  Fits<Top, client.Top>,
];

export type Choices = [
  Fits<Dimension, client.BreakdownOptions["by"]>,
  Fits<TopQuery["window"], client.TopOptions["window"]>,
  Fits<keyof client.LinkChanges, keyof LinkSettings>,
];
