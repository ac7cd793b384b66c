/** A host's own copy of the sidecar: a wheel, installed in a virtual environment. */

import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdir, mkdtemp, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";

import { PROGRAM, findOnPath, isExecutable, programFile } from "./executable";
import { userDataFolder } from "./names";

const PYTHONS = ["python3", "python", "py", "python3.14", "python3.13", "python3.12", "python3.11"];
const CAN_INSTALL = "import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))";

const execute = promisify(execFile);

export interface InstallOptions {
  /** The sidecar's wheel, or a folder that holds it. Default: the one in this package. */
  wheel?: string;
  /** Where to install it. Default: `agent-sidecar-client` in the platform's user data folder. */
  folder?: string;
  /** Where to look for agent-sidecar, uv and Python. Default: PATH. */
  searchPath?: string;
  signal?: AbortSignal;
  onProgress?: (progress: { message: string }) => void;
  log?: (line: string) => void;
}

type Command = [program: string, ...args: string[]];

/** The executable on PATH, or else the one that `installSidecar` installed from the same wheel. */
export async function findSidecar(
  options: Pick<InstallOptions, "wheel" | "folder" | "searchPath"> = {},
): Promise<string | undefined> {
  return (await findOnPath(PROGRAM, options.searchPath)) ?? (await (await installationOf(options))?.find());
}

/**
 * Installs the sidecar with uv or Python 3.11, unless a working copy from the same wheel is there.
 * The wheel's dependencies are downloaded. Resolves to the executable.
 */
export async function installSidecar(options: InstallOptions = {}): Promise<string> {
  const installation = await installationOf(options);
  if (!installation) {
    throw new Error(
      `There is no wheel of ${PROGRAM} at ${options.wheel ?? "the library's own place"}. Copy the one in ` +
        "agent-sidecar-client/dist beside your bundle, or give its path as the `wheel` option.",
    );
  }
  const found = await installation.find();
  return found && (await succeeds(found, "--version")) ? found : installation.install(options);
}

/** The bare name leaves the search to the system, which also follows relative entries of PATH. */
export async function defaultCommand(env: NodeJS.ProcessEnv): Promise<string> {
  if (await findOnPath(PROGRAM, env.PATH)) return PROGRAM;
  return (await findSidecar({ searchPath: "" })) ?? PROGRAM;
}

async function installationOf({ wheel, folder }: InstallOptions): Promise<Installation | undefined> {
  // A bundle in the form of an ES module has no __dirname.
  const place = wheel ?? (typeof __dirname === "string" ? __dirname : undefined);
  const file = place && (await wheelAt(path.resolve(place)));
  const storage = path.resolve(folder ?? path.join(userDataFolder(process.env), "agent-sidecar-client"));
  return file ? new Installation(file, storage) : undefined;
}

async function wheelAt(place: string): Promise<string | undefined> {
  const found = await stat(place).catch(() => undefined);
  if (!found?.isDirectory()) return found && place;
  const name = (await readdir(place)).find((one) => /^agent_sidecar-.*\.whl$/.test(one));
  return name && path.join(place, name);
}

class Installation {
  constructor(
    private readonly wheel: string,
    private readonly storage: string,
  ) {}

  /** The executable, if this wheel is installed. */
  async find(): Promise<string | undefined> {
    const name = await readFile(await this.receipt(), "utf8").catch(() => "");
    const file = programIn(path.join(this.storage, name), PROGRAM);
    return name && (await isExecutable(file)) ? file : undefined;
  }

  /** Each attempt has a folder of its own, so a failure or a second window harms no other. */
  async install({ signal, onProgress, log, searchPath }: InstallOptions): Promise<string> {
    await mkdir(this.storage, { recursive: true });
    const environment = await mkdtemp(path.join(this.storage, "python-"));
    const executable = programIn(environment, PROGRAM);
    const run = async (message: string, [program, ...args]: Command) => {
      onProgress?.({ message });
      log?.([program, ...args].join(" "));
      const { stdout, stderr } = await execute(program, args, {
        cwd: this.storage,
        signal,
        windowsHide: true,
      }).catch((error: Error & { stdout?: string; stderr?: string }) => {
        if (signal?.aborted) throw error;
        const output = `${error.stdout ?? ""}${error.stderr ?? ""}`;
        log?.(output);
        const reason = reasonIn(error.stderr || output) || error.message;
        throw Object.assign(error, { message: `${message} failed: ${reason}` });
      });
      log?.(stdout + stderr);
    };
    try {
      const { create, add } = await findInstaller(environment, searchPath);
      await run("Making a Python environment", create);
      await run("Downloading its dependencies", [...add, this.wheel]);
      await run("Checking that it starts", [executable, "--version"]);
      await writeFile(await this.receipt(), path.basename(environment));
      return executable;
    } catch (error) {
      await rm(environment, { recursive: true, force: true, maxRetries: 5 });
      throw error;
    }
  }

  /**
   * The file that names this wheel's environment. It is written last, so that one is whole.
   * Two builds may share a version and a file name, so it goes by the wheel's content.
   */
  private async receipt(): Promise<string> {
    const content = await readFile(this.wheel);
    return path.join(this.storage, `${createHash("sha256").update(content).digest("hex")}.txt`);
  }
}

/** pip and uv mark their verdict, and say much before it. Other programs end with theirs. */
function reasonIn(output: string): string {
  const lines = output.trim().split(/\r?\n/);
  const verdict = lines.findIndex((line) => /^\s*(error\b|×)/i.test(line));
  return lines.slice(verdict).join("\n").trim();
}

function programIn(environment: string, name: string): string {
  const folder = process.platform === "win32" ? "Scripts" : "bin";
  return path.join(environment, folder, programFile(name));
}

async function findInstaller(
  environment: string,
  searchPath?: string,
): Promise<{ create: Command; add: Command }> {
  const target = programIn(environment, "python");
  const uv = await findOnPath("uv", searchPath);
  if (uv) {
    return {
      create: [uv, "venv", "--no-project", "--python", ">=3.11", environment],
      add: [uv, "pip", "install", "--compile-bytecode", "--python", target],
    };
  }
  for (const name of PYTHONS) {
    const python = await findOnPath(name, searchPath);
    if (python && (await succeeds(python, "-I", "-c", CAN_INSTALL))) {
      return {
        create: [python, "-I", "-m", "venv", environment],
        add: [target, "-I", "-m", "pip", "install", "--no-input", "--disable-pip-version-check"],
      };
    }
  }
  throw new Error(
    "Install uv, or Python 3.11 or later with its venv module (python3-venv on Debian and " +
      "Ubuntu), then restart this program and try again.",
  );
}

function succeeds(...[program, ...args]: Command): Promise<boolean> {
  return execute(program, args, { windowsHide: true }).then(
    () => true,
    () => false,
  );
}
