/** Labels turns with their first user message, reading only the events that are new. */

import type { Sidecar } from "../../../src";
import { hookedPrompt, isCaptured } from "./capture";
import { eventsOf, withSession } from "./session";
import { oneLine } from "./text";
import { promptOf } from "./transcript";

export interface LabelledTurn {
  turnId: string;
  number: number;
  label: string;
}

interface Scan {
  last: number;
  labels: Map<string, string>;
}

export class Turns {
  private readonly scans = new Map<string, Scan>();

  constructor(private readonly sidecar: Sidecar) {}

  of(session: string): Promise<LabelledTurn[]> {
    return withSession(this.sidecar, session, async () => {
      const turns = await this.sidecar.call("turn/list", { session });
      const labels = await this.labels(session);
      const captured = await isCaptured(this.sidecar, session);
      const labelOf = async (turnId: string) =>
        labels.get(turnId) ?? (captured ? oneLine(await hookedPrompt(this.sidecar, session, turnId)) : "");
      return Promise.all(
        turns.map(async ({ turnId }, index) => ({
          turnId,
          number: index + 1,
          label: (await labelOf(turnId)) || `Turn ${index + 1}`,
        })),
      );
    });
  }

  forget(): void {
    this.scans.clear();
  }

  private async labels(session: string): Promise<Map<string, string>> {
    const earlier = this.scans.get(session);
    const resumed = earlier && (await this.stillHas(session, earlier.last)) ? earlier : undefined;
    const scan = { last: resumed?.last ?? 0, labels: new Map(resumed?.labels) };
    for await (const event of eventsOf(this.sidecar, session, scan.last)) {
      scan.last = event.sequence;
      if (typeof event.turnId !== "string" || scan.labels.has(event.turnId)) continue;
      const prompt = promptOf(event);
      if (prompt) scan.labels.set(event.turnId, oneLine(prompt));
    }
    this.scans.set(session, scan);
    return scan.labels;
  }

  /** Numbers are never used twice, so a missing one tells of a rewind. */
  private async stillHas(session: string, sequence: number): Promise<boolean> {
    const params = { session, after: Math.max(sequence - 1, 0), limit: 1, raw: true };
    const { events } = await this.sidecar.call("event/list", params);
    return events[0]?.sequence === sequence;
  }
}
