/** The smallest MaxMind DB file: one node, which puts 0.0.0.0/1 in one country and 128.0.0.0/1 in another. */
export function geoDatabase(low, high) {
  const records = [low, high].map((code) => encode({ country: { iso_code: code } }));
  const node = Buffer.alloc(6);
  // A pointer counts from the node count, plus the 16 bytes that end the tree.
  node.writeUIntBE(17, 0, 3);
  node.writeUIntBE(17 + records[0].length, 3, 3);
  const metadata = encode({ node_count: 1, record_size: 24, ip_version: 4, binary_format_major_version: 2 });
  return Buffer.concat([
    node,
    Buffer.alloc(16),
    ...records,
    Buffer.from("\xab\xcd\xefMaxMind.com", "latin1"),
    metadata,
  ]);
}

function encode(value) {
  if (typeof value === "number") return Buffer.of(0xa1, value);
  if (typeof value === "string") return Buffer.concat([Buffer.of(0x40 | value.length), Buffer.from(value)]);
  return Buffer.concat([Buffer.of(0xe0 | Object.keys(value).length), ...Object.entries(value).flat().map(encode)]);
}
