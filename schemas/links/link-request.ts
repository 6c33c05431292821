import { z } from "zod";
import { decode, encode, v } from "../history-values.ts";
import { LINK_REQUEST, type LinkRequest } from "./link.ts";

const REQUEST_ROW = z.object({ v, request: LINK_REQUEST });

export const encodeLinkRequest = (request: LinkRequest): string => encode({ request });
export const decodeLinkRequest = (text: string): LinkRequest => decode(text, REQUEST_ROW).request;
