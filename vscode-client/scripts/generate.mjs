// Writes src/wire.ts from the OpenRPC document. With --print, prints it instead.
import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

const source = readFileSync(new URL("../../docs/openrpc.json", import.meta.url), "utf8");
const { methods, components } = JSON.parse(source.replaceAll("#/components/schemas/", "#/definitions/"));

const record = (entries, required = entries.map(([name]) => name)) => ({
  type: "object",
  properties: Object.fromEntries(entries),
  required,
});
const reference = (method) => ({ $ref: `#/definitions/${method["x-params-type"]}` });
const ofKind = (...kinds) => methods.filter((method) => kinds.includes(method["x-kind"]));

const params = methods.map((method) => [
  method["x-params-type"],
  {
    description: method.description,
    ...record(
      method.params.map(({ name, schema }) => [name, schema]),
      method.params.filter(({ required }) => required).map(({ name }) => name),
    ),
  },
]);
const exchange = (method) => [
  method.name,
  record([
    ["params", reference(method)],
    ["result", Object.keys(method.result.schema).length ? method.result.schema : { tsType: "unknown" }],
  ]),
];
const definitions = {
  ...components.schemas,
  ...Object.fromEntries(params),
  Calls: record(ofKind("read", "write").map(exchange)),
  Hooks: record(ofKind("hook").map(exchange)),
  Notices: record(ofKind("notice").map((method) => [method.name, reference(method)])),
  EventPayloads: record(Object.entries(components["x-event-payloads"])),
  ErrorKind: { enum: Object.keys(components.errors) },
};

// A released host may send any payload under any type, so `NewEvent` stays in the union.
const { events } = definitions.AppendEvents.properties;
events.items = { anyOf: [{ $ref: "#/definitions/KnownEvent" }, events.items] };
definitions.KnownEvent = {
  description: "An event whose payload is checked against its type: `{...} satisfies KnownEvent`.",
  tsType:
    "{ [T in keyof EventPayloads]: NewEvent & { type: T; payload: EventPayloads[T] } }[keyof EventPayloads]",
};

// An empty schema is any JSON value, which the compiler would take for an object.
const anyJson = (key, value) => {
  const isEmpty = value && typeof value === "object" && !Array.isArray(value) && key !== "properties";
  const says = isEmpty && Object.keys(value).filter((word) => !["default", "description"].includes(word));
  return key !== "default" && says && !says.length ? { ...value, tsType: "unknown" } : value;
};
const root = record(
  ["Calls", "Hooks", "Notices", "EventPayloads", "ErrorKind"].map((name) => [
    name,
    { $ref: `#/definitions/${name}` },
  ]),
);
const types = await compile(JSON.parse(JSON.stringify({ ...root, definitions }), anyJson), "Protocol", {
  bannerComment: "// Generated from docs/openrpc.json: npm run generate",
  additionalProperties: false,
  style: { printWidth: 110, bracketSpacing: true },
});

if (process.argv.includes("--print")) process.stdout.write(types);
else writeFileSync(new URL("../src/wire.ts", import.meta.url), types);
