import { expect, test } from "vitest";
import { trustProxies } from "../../producers/events/client-address.ts";
import { parseFieldNames } from "../../producers/files/logs/field-layout.ts";
import { parseLineLayout } from "../../producers/files/logs/line-layout.ts";
import { parsePathRule } from "../../producers/files/path-rules.ts";
import { readEvents, sourceOf } from "../support/files.ts";

const BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0";
const BOT = "Mozilla/5.0 (compatible; ExampleBot/2.1; +http://bot.example/about)";
const NOON = Date.parse("2024-02-15T12:00:00Z");
const STAMP = "[15/Feb/2024:13:00:00 +0100]";
const START = `192.0.2.1 - - ${STAMP} "GET /a HTTP/1.1" 302 0`;

const read = async (lines, options) => (await readEvents(sourceOf(`${[lines].flat().join("\n")}\n`), options)).readings;
const verdicts = async (...args) =>
  (await read(...args)).map(({ event, reason, message }) =>
    event ? (event.bot ? "bot" : "person") : (reason ?? message),
  );
const STATE_IT = expect.stringContaining("--layout");
const caddy = (headers) =>
  JSON.stringify({
    ts: NOON / 1000,
    status: 302,
    request: { remote_ip: "192.0.2.1", method: "GET", uri: "/a", headers },
  });

test("a field between the size and the referrer moves neither it nor the agent", async () => {
  expect(
    await read([`${START} 1534 "https://news.example/a" "${BOT}"`, `${START} 0.004 "-" "${BROWSER}"`]),
  ).toMatchObject([{ event: { bot: true, referrer: "news.example" } }, { event: { bot: false, browser: "Firefox" } }]);
});

test.each([
  `192.0.2.1 - - ${STAMP} 1534 "GET /a HTTP/1.1" 302 0 "-" "${BROWSER}"`,
  `192.0.2.1 - - ${STAMP} "GET /a HTTP/1.1" s.example 302 0 "-" "${BROWSER}"`,
  `${START} "${BOT}"`,
  `${START} "curl/8.5.0"`,
  `${START} "${BROWSER}" "-"`,
  `${START} "s.example" "-" "${BROWSER}"`,
  `${START} "s.example" "0.004"`,
  `${START} ${BOT}`,
  `${START} "Googlebot-Image"`,
  `${START} ua=curl/8.5.0`,
  `${START} "-" "example.com"`,
  `${START} "-" "-" "${BROWSER}"`,
])("a line that only resembles a combined log is refused, with the remedy: %s", async (line) => {
  expect(await verdicts(line)).toEqual([STATE_IT]);
});

test.each([
  [
    "log_format timed '$remote_addr [$time_local] $request_time \"$request\" '\n  '$host $status \"$http_user_agent\"';",
    `192.0.2.1 ${STAMP}  0.5 "GET /a HTTP/1.1" s.example 302 "${BOT}"`,
  ],
  [
    'LogFormat "%v:%p %h %l %u %t \\"%r\\" %>s %O \\"%{User-agent}i\\" %D" timed',
    `s.example:443 192.0.2.1 - a user ${STAMP} "GET /a HTTP/1.1" 302 - "${BOT}" 15`,
  ],
  ["%{%Y-%m-%d %H:%M:%S %z}t %a %m %U%q %s %{User-Agent}i", `2024-02-15 13:00:00 +0100 192.0.2.1 GET /a?b 302 ${BOT}`],
  [
    "$msec\\t$request_method\\t$uri$is_args$args\\t$status\\t$remote_addr\\t$http_user_agent",
    `1707998400.000\tGET\t/a?b=c\t302\t192.0.2.1\t${BOT}`,
  ],
  [
    '$time_iso8601 $http_x_forwarded_for $upstream_addr $remote_addr $request $status "$http_user_agent"$*',
    `2024-02-15T12:00:00Z 10.0.0.1, 10.0.0.2 10.0.0.3:80, 10.0.0.4:80 192.0.2.1 GET /a HTTP/2.0 302 "${BOT}" more`,
  ],
  [
    '{"at":"$time_iso8601","ip":"$remote_addr","line":"$request","code":$status,"ua":"$http_user_agent"}',
    `{"at":"2024-02-15T12:00:00Z","ip":"192.0.2.1","line":"GET /a HTTP/1.1","code":302,"ua":"${BOT}"}`,
  ],
  ...[
    ["[%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t]", "[15/Feb/2024 13:00:00.000 +0100]"],
    ["%{%Y-%m-%d}t\\t%{end:%H:%M:%S}t", "2024-02-15\t12:00:00"],
    ["%{%FT%T}t%{%z}t", "2024-02-15T13:00:00+0100"],
    ["%{%D %I:%M %p %Z}t", "02/15/24 12:00 PM GMT"],
    ["%{msec}t", NOON],
  ].map(([format, time]) => [
    `%h ${format} "%r" %s %>s "%{User-Agent}i"`,
    `192.0.2.1 ${time} "GET /a HTTP/1.1" 404 302 "${BOT}"`,
  ]),
  ...[
    `'$remote_addr [$time_local] ' # don't change\n '"$request" $status "$http_user_agent"';`,
    '"%h %t \\"%r\\" %>s \\"%{User-Agent}i\\""',
    'CustomLog "/var/log/access.log" "%h %t \\"%r\\" %>s \\"%{User-Agent}i\\"" env=!quiet',
  ].map((text) => [text, `192.0.2.1 ${STAMP} "GET /a HTTP/1.1" 302 "${BOT}"`]),
  [
    '"$remote_addr" "$time_local" "$request_method" "$scheme://$host$request_uri" "$status" "$http_user_agent"',
    `"192.0.2.1" "${STAMP.slice(1, -1)}" "GET" "https://s.example/a" "302" "${BOT}"`,
  ],
])("a layout can be stated as %j", async (text, line) => {
  const options = { layout: parseLineLayout(text), countryOf: (address) => address === "192.0.2.1" && "PT" };
  expect(await read([line, "other"], options)).toMatchObject([
    { event: { subject: "link:a", time: NOON, bot: true, country: "PT" } },
    { message: STATE_IT },
  ]);
});

test("a JSON log's fields can be named, and one that is not known asks for that", async () => {
  const line = JSON.stringify({
    level: 30,
    msg: "done",
    time: NOON,
    req: { method: "GET", url: "/a", ua: BOT },
    code: 302,
  });
  expect(await verdicts(line)).toEqual([expect.stringContaining("--fields")]);
  const fields = parseFieldNames("time=time, method=req.method, path=req.url, status=code, userAgent=req.ua");
  expect(await read(line, { fields })).toMatchObject([{ event: { subject: "link:a", time: NOON, bot: true } }]);
});

test("a layout that could give no click says what it lacks", () => {
  expect([parseLineLayout("%h %t"), parseFieldNames("request=r,time=t"), parseFieldNames("agent=ua")]).toEqual(
    ["status and method and path", "request's status", "userAgent"].map((text) => expect.stringContaining(text)),
  );
});

test("the country is that of the first hop which is not a trusted proxy", async () => {
  const countryOf = (address) => ({ "198.51.100.7": "BR", "203.0.113.9": "FR" })[address] ?? "US";
  const lines = ["198.51.100.7", "198.51.100.7, 203.0.113.9, 192.0.2.2", "-"].map(
    (hops) => `${START} "-" "${BROWSER}" "${hops}"`,
  );
  const countries = async (content, isProxy) =>
    (await read(content, { countryOf, isProxy })).map(({ event }) => event.country);
  const isProxy = trustProxies(["192.0.2.0/24"]);
  expect([await countries(lines, isProxy), await countries(lines)]).toEqual([
    ["BR", "FR", "US"],
    ["US", "US", "US"],
  ]);
  expect(await countries(caddy({ "X-Forwarded-For": ["203.0.113.9"] }), isProxy)).toEqual(["FR"]);
});

test("a request with no agent is a bot's, unless the log records none, and a prefetch is no click", async () => {
  const traefik = { StartUTC: "2024-02-15T12:00:00Z", RequestMethod: "GET", RequestPath: "/a", DownstreamStatus: 302 };
  for (const [line, verdict] of [
    [`${START} "-" "-"`, "bot"],
    [`${START} "-" "okhttp/4.12.0"`, "bot"],
    [START, "person"],
    [`${START} "-" "-" 7 "web@docker" "http://10.0.0.5:80" 2ms`, "person"],
    [`${START} "-" "-" 7 "web@docker" - 2ms`, "person"],
    [caddy({}), "bot"],
    [caddy(undefined), "person"],
    [caddy({ "User-Agent": [BROWSER], "Sec-Purpose": ["prefetch;prerender"] }), "a prefetch"],
    [JSON.stringify(traefik), "person"],
    [JSON.stringify({ ...traefik, "request_User-Agent": "REDACTED" }), "person"],
    [JSON.stringify({ ...traefik, "request_X-Moz": "prefetch" }), "a prefetch"],
  ]) {
    expect(await verdicts(line), line).toEqual([verdict]);
  }
});

test("Shlink's visits are read from its API too, and from an export that names no link", async () => {
  const visit = { date: "2024-02-15T13:00:00+01:00", potentialBot: false, visitLocation: { countryCode: "PT" } };
  const data = [
    { ...visit, visitedUrl: "https://s.example/a?b" },
    { ...visit, visitedUrl: "https://s.example/x", type: "invalid_short_url" },
  ];
  expect(await read(JSON.stringify({ visits: { data, pagination: {} } }))).toMatchObject([
    { event: { subject: "link:a", time: NOON, country: "PT", bot: false } },
    { kind: "not-an-event" },
  ]);
  const old = ["date,country,potentialBot", "2024-02-15T12:00:00Z,The Netherlands,true"];
  expect(await verdicts(old)).toEqual([expect.stringContaining("--path /=link:KEY")]);
  expect(await read(old, { pathRules: [parsePathRule("/=link:a")] })).toMatchObject([
    { event: { country: "NL", bot: true } },
  ]);
});

test("a visit of Shlink's whose path has a slash needs a rule to say what its key is", async () => {
  const visit = JSON.stringify({ date: NOON, potentialBot: false, visitedUrl: "https://s.example/a/b.pdf/" });
  expect(await verdicts(visit)).toEqual([expect.stringContaining("--path '/{key+}=link:{key}'")]);
  expect(await read(visit, { pathRules: [parsePathRule("/{key+}=link:{key}")] })).toMatchObject([
    { event: { subject: "link:a/b.pdf" } },
  ]);
});

test("a stated layout that misses the agent is refused", async () => {
  const common = '$remote_addr - - [$time_local] "$request" $status $size';
  for (const rest of ["", ' "$http_referer" "$http_useragent"', ' "$http_user_agent" "$http_referer"']) {
    expect(await verdicts(`${START} "-" "${BOT}"`, { layout: parseLineLayout(common + rest) }), rest).toEqual([
      STATE_IT,
    ]);
  }
  const fields = parseFieldNames("time=t,request=r,status=s,userAgent=user_agent");
  const line = JSON.stringify({ t: NOON, r: "GET /a", s: 302, http_user_agent: "curl/8" });
  expect(await verdicts(line, { fields })).toEqual([expect.stringContaining('"http_user_agent"')]);
});

test("a W3C log's names have any case, and its time and agent are read as ever when fields are stated", async () => {
  const log = [
    "#Fields: Date Time cs-method cs-uri-stem sc-status cs(user-agent) True-Client-IP",
    `2024-02-15 12:00:00 GET /a 302 ${BROWSER.replaceAll(" ", "+")} 192.0.2.1`,
  ];
  const event = { time: NOON, bot: false, browser: "Firefox" };
  expect(await read(log)).toMatchObject([{}, { event }]);
  const fields = parseFieldNames("time=date,method=cs-method,path=cs-uri-stem,status=sc-status,address=True-Client-IP");
  const countryOf = (address) => address === "192.0.2.1" && "PT";
  expect(await read(log, { fields, countryOf })).toMatchObject([{}, { event: { ...event, country: "PT" } }]);
});
