/** VS Code's shapes for listening and for letting go. */

export interface IDisposable {
  dispose(): void;
}

export interface IReference<T> extends IDisposable {
  readonly object: T;
}

export type Event<T> = (
  listener: (event: T) => unknown,
  thisArgs?: unknown,
  disposables?: IDisposable[],
) => IDisposable;
