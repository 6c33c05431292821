/** Confluent's wire format: a zero byte, the schema's id in four big-endian bytes, then the Avro body. */
export const HEADER_BYTES = 5;

export function frame(schemaId: number, body: Buffer): Buffer {
  const framed = Buffer.allocUnsafe(HEADER_BYTES + body.length);
  framed[0] = 0;
  framed.writeUInt32BE(schemaId, 1);
  framed.set(body, HEADER_BYTES);
  return framed;
}

export function schemaIdOf(framed: Buffer): number | undefined {
  return framed.length >= HEADER_BYTES && framed[0] === 0 ? framed.readUInt32BE(1) : undefined;
}
