/** Calls go out in order, except that other sessions' calls pass a content that is being written. */

/** The common methods that the sidecar orders only among the calls of their own session. */
const IN_ONE_SESSION = /^(attachment|draft|event|fileEdit|localTurn|metadata|review|turn)\/|^session\/batch$/;

export class SendingOrder {
  /** The calls that are yet to go out. One with no session stands for all. */
  private readonly held: { session?: string; sent: Promise<unknown> }[] = [];

  /** Runs `send` once `prepare`, which may not fail, is done, and all that must come before it has been sent. */
  async inTurn<T>(
    method: string,
    given: string | undefined,
    send: () => Promise<T>,
    prepare?: () => Promise<void>,
  ): Promise<T> {
    const session = IN_ONE_SESSION.test(method) ? given : undefined;
    const isBehind = this.held.some((one) => !session || !one.session || one.session === session);
    if (!isBehind && !prepare) return send();
    const sent = Promise.resolve(this.held.at(-1)?.sent)
      .then(prepare)
      .then(() => {
        this.held.shift();
        return { reply: send() };
      });
    this.held.push({ session, sent });
    return (await sent).reply;
  }
}
