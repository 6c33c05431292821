import type { Link } from "../../../../producers/client/client.ts";

/** Tells a link from those of its key on other domains. */
export const labelOf = ({ key, domain }: Link): string => (domain === null ? key : `${domain}/${key}`);
