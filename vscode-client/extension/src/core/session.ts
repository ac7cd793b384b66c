/** Reads a session without keeping it open, so that other processes can delete it. */

import { type Sidecar, SidecarError, type wire } from "../../../src";

export async function withSession<T>(sidecar: Sidecar, session: string, work: () => Promise<T>): Promise<T> {
  const opened = await sidecar.call("session/open", { session, create: false });
  if (!opened) throw new Error("The session no longer exists.");
  try {
    return await work();
  } finally {
    await sidecar.call("session/close", { session }).catch((error: unknown) => {
      // A deletion closes the session for everyone.
      if (!(error instanceof SidecarError && error.kind === "sessionNotOpen")) throw error;
    });
  }
}

export async function setTitle(sidecar: Sidecar, session: string, title: string): Promise<void> {
  await withSession(sidecar, session, () => sidecar.call("session/update", { session, title }));
}

/** The events of an open session after number `after`, compacted ones too. */
export async function* eventsOf(sidecar: Sidecar, session: string, after = 0): AsyncGenerator<wire.Event> {
  let cursor: number | null | undefined = after;
  while (typeof cursor === "number") {
    const page: wire.EventPage = await sidecar.call("event/list", {
      session,
      after: cursor,
      raw: true,
    });
    yield* page.events;
    cursor = page.nextCursor;
  }
}
