import type { Topic } from "../../schemas/avro.ts";

export const topicName = (namespace: string, topic: Topic): string => `${namespace}.${topic}`;
