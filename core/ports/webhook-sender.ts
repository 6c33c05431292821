export interface Posting {
  url: string;
  secret: string;
  id: string;
  body: string;
}

export interface WebhookSender {
  /** Signs and posts it once. Gives null if the receiver has taken it, and otherwise why not. */
  send(posting: Posting, signal: AbortSignal): Promise<string | null>;
  close(): Promise<void>;
}
