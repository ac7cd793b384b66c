/** The document that a transcript's webview starts as. It can load nothing, and runs our script alone. */

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";

/** The empty style is for that of the exported page. */
export function shellOf(session: string): string {
  const bundled = (name: string) => readFileSync(join(__dirname, "webview", name), "utf8");
  const nonce = randomUUID();
  const ours = `'nonce-${nonce}'`;
  const policy = `default-src 'none'; style-src ${ours}; script-src ${ours}; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<style nonce="${nonce}" id="exported"></style>
<style nonce="${nonce}">${bundled("theme.css")}</style>
</head>
<body data-session="${encodeURIComponent(session)}">
<header></header><main></main><p role="status">Reading the session…</p>
<script nonce="${nonce}">${bundled("main.js")}</script>
</body>
</html>`;
}
