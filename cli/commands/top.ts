import { Command, Option } from "commander";
import { withAnalyst } from "../../app/analytics.ts";
import { catchUp, catchUpFeeds } from "../../app/catch-up.ts";
import { DEFAULT_TOP_ITEMS, MAX_PAGE_ITEMS } from "../../core/limits.ts";
import { storedName } from "../../schemas/access/workspace-names.ts";
import { kindProblem, nameProblem } from "../../schemas/text.ts";
import { readTop, type TopQuery, WINDOWS } from "../../serving/counts/top.ts";
import { FeedRead, feedQueue } from "../../serving/feeds/feed-read.ts";
import { ranksPosts, readTopPosts } from "../../serving/feeds/top-posts.ts";
import { requireMetric } from "../metric-option.ts";
import { textWithout, wholeNumber } from "../option-parsers.ts";
import { table } from "../output.ts";
import { inWorkspace, workspaceOption } from "../workspace-option.ts";

export const topCommand = new Command("top")
  .description("show the leading subjects of a kind")
  .option("--kind <kind>", "what comes before the colon", textWithout(kindProblem), "link")
  .option("--metric <name>", "what to rank by", "click")
  .addOption(new Option("--window <window>", "week is today and the six days before").choices(WINDOWS).default("today"))
  .option("--limit <number>", "how many", wholeNumber(1, MAX_PAGE_ITEMS), DEFAULT_TOP_ITEMS)
  .option("--viewer <user>", "for posts, also those that only this user may see", textWithout(nameProblem))
  .addOption(workspaceOption())
  .action((flags: TopQuery & { viewer?: string }, command: Command) =>
    inWorkspace(command, async (installation, workspace) => {
      const isSum = requireMetric(installation, workspace, flags.metric).kind === "sum";
      const query = { ...flags, kind: storedName(workspace, flags.kind), isSum };
      await catchUp(installation);
      const top = await withAnalyst(installation, async (analyse) => {
        const ports = { ...installation, analyse, feedSettings: installation.settings.feeds, feedFetches: feedQueue() };
        if (!ranksPosts(query)) return readTop(ports, query);
        await catchUpFeeds(installation);
        return readTopPosts(ports, await FeedRead.begin(ports), query, flags.viewer);
      });
      const rows = top.items.map(({ subject, count }) => [subject, count]);
      const note = top.partial ? `\npartial: ${top.reasons.join(", ")}` : "";
      return { json: top, text: table(["subject", flags.metric], rows) + note };
    }),
  );
