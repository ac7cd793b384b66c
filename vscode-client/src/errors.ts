/** The two ways a call can fail. */
import type { ErrorKind } from "./wire";

/** The sidecar refused the call, which changed nothing. A newer sidecar may give further kinds. */
export class SidecarError extends Error {
  override readonly name = "SidecarError";

  constructor(
    message: string,
    readonly kind: ErrorKind,
    readonly code?: number,
    readonly data: Readonly<Record<string, unknown>> = {},
  ) {
    super(message);
  }
}

/** The process ended or could not start. A write that had been sent is either whole or absent. */
export class SidecarDied extends Error {
  override readonly name = "SidecarDied";
}
