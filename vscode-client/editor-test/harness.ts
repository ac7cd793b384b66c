/** Runs steps in order in one editor, which has the packaged extension and a project open. */

import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Agent } from "./agent";
import { extensionLogs, openEditor } from "./code-server";
import { trackedSidecar } from "./programs";
import { Project } from "./project";
import { Workbench } from "./workbench";

const VSIX = join(__dirname, "..", "agent-sidecar.vsix");

export interface Scene {
  editor: Workbench;
  project: Project;
  /** The editor's home folder, and the agent's. */
  home: string;
  agent: Agent;
  /** The process id of the sidecar that the extension started last. */
  sidecarPid: () => number;
  logs: () => string;
}

export function editorTest(
  name: string,
  steps: Record<string, (scene: Scene) => Promise<void> | void>,
  { seeded = true } = {},
): void {
  test(name, { timeout: 600_000 }, async (t) => {
    const stops: (() => unknown)[] = [];
    t.after(async () => {
      for (const stop of stops.reverse()) await stop();
    });
    const scene = await setUp(seeded, (stop) => stops.push(stop));

    // Each step builds on the last, so after a failure the rest would only time out.
    let skip: string | false = false;
    for (const [title, step] of Object.entries(steps)) {
      await t.test(title, { skip }, async (t) => {
        try {
          await step(scene);
        } catch (error) {
          skip = "an earlier step failed";
          const path = join(tmpdir(), "agent-sidecar-editor-failure.png");
          await scene.editor.page.screenshot({ path });
          t.diagnostic(`The window is saved as ${path}. The logs:\n${scene.logs()}`);
          throw error;
        }
      });
    }
  });
}

async function setUp(seeded: boolean, onEnd: (stop: () => unknown) => void): Promise<Scene> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "editor-test-")));
  onEnd(() => rmSync(root, { recursive: true, maxRetries: 5 }));
  const sidecar = trackedSidecar(root);

  const project = new Project(join(root, "weather"), join(root, "data"));
  onEnd(() => project.host.dispose());
  mkdirSync(project.folder);
  if (seeded) await project.seed();

  const settings = {
    "agentSidecar.path": sidecar.path,
    "agentSidecar.dataDir": project.dataDir,
    "diffEditor.useInlineViewWhenSpaceIsLimited": false,
    "workbench.colorTheme": "Dark Modern",
  };
  const home = join(root, "home");
  const page = await openEditor({ home, vsix: VSIX, workspace: project.folder, settings }, onEnd);
  return {
    editor: new Workbench(page, async () => (await project.host.call("session/list", {})).sessions),
    project,
    home,
    agent: new Agent(home, project.folder),
    sidecarPid: sidecar.pid,
    logs: () => extensionLogs(home),
  };
}
