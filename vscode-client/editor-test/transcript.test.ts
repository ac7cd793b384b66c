/** A session's page in the editor. `UPDATE_SCREENSHOT=1` renews docs/transcript.png. */

import assert from "node:assert/strict";
import { join } from "node:path";
import type { Locator } from "playwright-core";
import { PATIENCE_MS } from "./code-server";
import { editorTest } from "./harness";
import { CLIENT_AT_FIRST, CLIENT_WITH_RETRIES, type Project } from "./project";
import type { Workbench } from "./workbench";

const LONG = "Move the stations to the new API";
const RENAMED = "Move all the stations";
const SHORT = "Make the client reliable";
const MARKUP = '</section><script>document.title="ran"</script><button value="fork">Go</button>';
const LINKS = "[run](command:workbench.action.closeAllEditors) ![map](http://127.0.0.1/map.png)";

const message = (role: string, content: string) => ({ type: "message", payload: { role, content } });

function tool(id: string, name: string, input: object, output: string) {
  return [
    { type: "tool_call", payload: { id, name, arguments: input } },
    { type: "tool_result", payload: { toolCallId: id, name, status: "ok", output } },
  ];
}

/** Its result comes while the page is open. */
const BUILD = tool("build", "Bash", { command: "make", timeout: 600 }, "Built.");

function eventsOfTurn(number: number) {
  const command = `pytest tests/test_station_${number}.py`;
  if (number === 401) return [message("user", "Build it"), BUILD[0]!];
  if (number !== 873) {
    const log = number === 400 ? `${"passed\n".repeat(300)}slow: the anemometer fixture` : "3 passed";
    return [
      message("user", `Move station ${number} to the new API`),
      ...tool(`test-${number}`, "Bash", { command }, log),
      message("assistant", `Station ${number} now uses **version 2**, and its tests pass.`),
    ];
  }
  const [old_string, new_string] = [CLIENT_AT_FIRST, CLIENT_WITH_RETRIES].map((text) =>
    text.slice(text.indexOf("    url ="), text.indexOf("    return")),
  );
  return [
    message("user", "Station 873 hangs every few minutes. Find out why."),
    ...tool("edit", "Edit", { file_path: "client.py", old_string, new_string }, "Saved."),
    ...tool("test-873", "Bash", { command }, "collected 3 items\n3 passed"),
    message(
      "assistant",
      "The station stops answering while its barometer recalibrates, and `requests.get` has **no timeout** " +
        "by default. A request now gives up after five seconds, and is tried again.",
    ),
  ];
}

function append({ host }: Project, turn: number, ...events: { type: string; payload: object }[]) {
  const inTurn = events.map((event) => ({ ...event, turnId: `t${turn}` }));
  return host.call("event/append", { session: "long", events: inTurn });
}

/** Waits until all of the element is in the window, and no box that scrolls hides it. */
function seen(element: Locator): Promise<void> {
  return element.evaluate(
    (target, patience) =>
      new Promise<void>((resolve, reject) => {
        setTimeout(() => reject(new Error("It did not come into view.")), patience);
        new IntersectionObserver(
          (entries) => entries.some(({ intersectionRatio }) => intersectionRatio >= 0.9) && resolve(),
          { threshold: 0.9 },
        ).observe(target);
      }),
    PATIENCE_MS,
  );
}

const topOf = (element: Locator) => element.evaluate((one) => Math.round(one.getBoundingClientRect().top));
const tab = ({ page }: Workbench, title: string) => page.getByRole("tab", { name: title });

editorTest("a transcript in VS Code", {
  async "opens at a hit in turn 873 of 1,000, and marks it"({ editor, project }) {
    await project.start("long", LONG);
    const events = Array.from({ length: 1000 }, (_, index) =>
      eventsOfTurn(index + 1).map((event) => ({ ...event, turnId: `t${index + 1}` })),
    );
    await project.host.call("event/append", { session: "long", events: events.flat() });
    await editor.openView("Agent Sessions");
    await editor.row(LONG).waitFor();
    await editor.command("Agent Sessions: Search Sessions");
    await editor.type("Search the titles", "barometer");
    await editor.pick("turn 873");
    const word = editor.transcript.locator("#turn-873 .found mark");
    await seen(word);
    assert.equal(await word.innerText(), "barometer");
    assert.equal(await editor.transcript.locator("section.turn").count(), 1000);
  },

  async "has the editor's colours in both themes"({ editor }) {
    const body = editor.transcript.locator("body");
    for (const [theme, name] of [
      ["dark", "Dark Modern"],
      ["light", "Light Modern"],
    ] as const) {
      await editor.command("Preferences: Color Theme");
      await editor.type("Select Color Theme", name);
      await editor.pick(name);
      await editor.transcript.locator(`body.vscode-${theme}`).waitFor();
      const around = editor.page.locator(".part.editor > .content");
      const [ours, theirs] = await Promise.all(
        [body, around].map((part) => part.evaluate((one) => getComputedStyle(one).backgroundColor)),
      );
      assert.equal(ours, theirs);
      if (!process.env.UPDATE_SCREENSHOT || theme !== "dark") continue;
      await editor.transcript.locator("#turn-873").evaluate((turn) => turn.scrollIntoView());
      await editor.page.locator(".part.statusbar").blur();
      const path = join(__dirname, "..", "..", "docs", "transcript.png");
      await editor.page.screenshot({ path, animations: "disabled" });
    }
  },

  async "keeps the search open when the transcript takes the focus"({ editor }) {
    await editor.command("Agent Sessions: Search Sessions");
    await editor.type("Search the titles", "");
    await editor.transcript.locator("body").evaluate(() => window.focus());
    await editor.type("Search the titles", "anemometer");
    await editor.quickInput.getByText("turn 400").waitFor();
  },

  async "unfolds a long output to show a hit at its end"({ editor }) {
    await editor.pick("turn 400");
    await seen(editor.transcript.locator("#turn-400 .found mark"));
    assert.equal(await editor.transcript.locator("mark").count(), 1);
  },

  async "follows the session, and keeps the place and the folds"({ editor, project }) {
    const { transcript } = editor;
    await transcript.locator("#turn-401 summary").click();
    await seen(transcript.locator("#turn-401 summary"));
    const top = await topOf(transcript.locator("#turn-401"));

    await append(project, 401, BUILD[1]!);
    await append(project, 1001, message("user", "Now the ships"));
    await append(project, 1002, message("user", `${MARKUP}\n\n${LINKS}`));
    await transcript.locator("#turn-1002").waitFor({ state: "attached" });
    assert.equal(await transcript.locator("#turn-401 .output").textContent(), "Built.");
    assert.equal(await topOf(transcript.locator("#turn-401")), top);
    assert.equal(await transcript.locator("#turn-401 details[open]").count(), 1);
  },

  async "shows markup as text, under a policy that runs no other script"({ editor }) {
    const prompt = editor.transcript.locator("#turn-1002 article");
    assert.ok((await prompt.textContent())?.includes(MARKUP));
    assert.equal(await prompt.locator("script, button, img, [href^=command]").count(), 0);
    const policy = editor.transcript.locator("meta[http-equiv=Content-Security-Policy]");
    assert.match(
      (await policy.getAttribute("content")) ?? "",
      /^default-src 'none'; style-src 'nonce-[\w-]+'; script-src 'nonce-[\w-]+';/,
    );
  },

  async "takes a new name, and comes back as it was after a reload"({ editor, project }) {
    await editor.contextMenu(editor.row(LONG), "Rename Session");
    await editor.answer(RENAMED);
    await tab(editor, RENAMED).waitFor();
    // To find it by its role, the test would have all 1,000 turns styled.
    await editor.transcript.locator("h1", { hasText: RENAMED }).waitFor();
    const loaded = editor.page.waitForEvent("load");
    await editor.command("Developer: Reload Window");
    await loaded;
    await tab(editor, RENAMED).waitFor();
    await editor.transcript.locator("h1").waitFor();
    await seen(editor.transcript.locator("#turn-401 details[open] summary"));
    await append(project, 1003, message("user", "And the buoys"));
    await editor.transcript.locator("#turn-1003").waitFor({ state: "attached" });
  },

  async "opens at the turn that is clicked"({ editor }) {
    await editor.expand(editor.row(SHORT));
    await editor.open(editor.row("Back off, and add a test"));
    await seen(editor.transcript.locator("#turn-2.found h2"));
    await editor.transcript.getByText("The wait doubles each time.").waitFor();
  },

  async "shows a turn's diff"({ editor }) {
    await editor.transcript.locator("#turn-1").getByRole("button", { name: "Diff" }).click();
    await editor.pick("client.py");
    await editor.line("requests.get(url, timeout=5)", "modified").waitFor();
    await tab(editor, SHORT).click();
  },

  async "forks and rewinds at a turn"({ editor, project }) {
    const turn = editor.transcript.locator("#turn-1");
    await turn.getByRole("button", { name: "Fork" }).click();
    await editor.notification("Forked").waitFor();
    const { sessions } = await project.host.call("session/tree", { session: "retries" });
    const { session } = sessions.find((one) => one.kind === "fork" && one.session !== "breaker")!;
    await project.host.call("session/open", { session });
    assert.equal((await project.host.call("turn/list", { session })).length, 1);

    await turn.getByRole("button", { name: "Rewind" }).click();
    await editor.pick("Files and conversation");
    await editor.confirm("Rewind");
    await editor.transcript.locator("#turn-2").waitFor({ state: "detached" });
    await editor.notification("Rewound").waitFor();
    assert.equal(project.read("tests/test_retry.py"), undefined);
  },

  async "shows nothing of a session that was deleted"({ editor, project }) {
    await project.start("brief", "Soon gone");
    await editor.open(editor.row("Soon gone"));
    await editor.transcript.getByText("This session has recorded no messages.").waitFor();
    await project.host.call("session/delete", { session: "brief" });
    await editor.transcript.getByText("The session no longer exists.").waitFor();
    assert.equal(await editor.transcript.locator("h1").count(), 0);
  },
});
