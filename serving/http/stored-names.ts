import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { DEFAULT_WORKSPACE, storedName } from "../../schemas/access/workspace-names.ts";

/**
 * The border of a workspace. A parameter that names something in one reaches its handler with the prefix of the request's
 * workspace, and no text that a caller may send can have another. So no handler needs a look-up to keep workspaces apart.
 */

const MARKED = z.registry();

/** Marks the shape of such a parameter, or of a list of them. */
export function stored<Shape extends z.ZodType>(shape: Shape): Shape {
  MARKED.add(shape);
  return shape;
}

type Given = Record<string, string | string[] | undefined>;

/** The hook for a route with these parameters. */
export function storingNames(shapes: Record<"params" | "query", Record<string, z.ZodType>>) {
  const marked = (["params", "query"] as const).flatMap((part) =>
    Object.entries(shapes[part]).flatMap(([name, shape]) => (MARKED.has(shape) ? { part, name } : [])),
  );
  return (request: Pick<FastifyRequest, "apiKey" | "params" | "query">): void => {
    if (marked.length === 0 || request.apiKey.workspace === DEFAULT_WORKSPACE) return;
    const store = (name: string): string => storedName(request.apiKey.workspace, name);
    for (const { part, name } of marked) {
      const given = request[part] as Given;
      const value = given[name];
      if (value !== undefined) given[name] = Array.isArray(value) ? value.map(store) : store(value);
    }
  };
}
