import { EventEmitter } from "node:events";
import { closeSync, constants, openSync } from "node:fs";
import { cellBytes, decodeCell, encodeCell } from "../../schemas/spool/cells.ts";
import { readAt, unlessRefused, writeAt } from "../file-bytes.ts";
import { watchPath } from "../watch-path.ts";

/** Passes a number to the processes of a data folder, through a file that they watch. Others may miss it, and must poll too. */
export class Bell {
  private readonly path: string;
  private readonly rings = new EventEmitter<{ ring: [number] }>().setMaxListeners(0);
  private fd: number | undefined;
  private stopWatching: (() => void) | undefined;
  private isClosed = false;

  constructor(path: string) {
    this.path = path;
  }

  ring(number: number): void {
    this.rings.emit("ring", number);
    this.withFile((fd) => writeAt(fd, 0, encodeCell([number])));
  }

  /** Until the function that it gives is called. */
  listen(listener: (number: number) => void): () => void {
    this.withFile(() => {
      this.stopWatching ??= watchPath(this.path, () => this.hear());
    });
    this.rings.on("ring", listener);
    return () => this.rings.off("ring", listener);
  }

  close(): void {
    this.stopWatching?.();
    if (this.fd !== undefined && !this.isClosed) closeSync(this.fd);
    this.isClosed = true;
  }

  private hear(): void {
    this.withFile((fd) => {
      for (const number of decodeCell(readAt(fd, 0, cellBytes(1)), 0, 1) ?? []) this.rings.emit("ring", number);
    });
  }

  private withFile(task: (fd: number) => void): void {
    if (this.isClosed) return;
    unlessRefused(() => {
      this.fd ??= openSync(this.path, constants.O_RDWR | constants.O_CREAT);
      task(this.fd);
    });
  }
}
