/**
 * Remembers the rows of a tree, to tell which of them a change has touched.
 *
 * While the editor redraws a row it forgets all the rows below, and a click on one of those names
 * nothing. So as little as possible is redrawn, and only once its new rows are at hand.
 */

export interface Comparison<Row> {
  /** The rows under one, or at the top. `earlier` may be given back where nothing was written. */
  read: (parent: Row | undefined, earlier: Row[]) => Promise<Row[]>;
  looksOutdated: (row: Row) => boolean;
  /** Whether a new order alone is worth a redraw. */
  reorder: boolean;
}

export class Rows<Row extends object> {
  private top?: Row[];
  private below = new WeakMap<Row, Row[]>();
  /** What lies under these is out of sight, and is not compared. */
  readonly collapsed = new WeakSet<Row>();

  constructor(private readonly keyOf: (row: Row) => string) {}

  under(parent?: Row): Row[] | undefined {
    return parent ? this.below.get(parent) : this.top;
  }

  keep(parent: Row | undefined, rows: Row[]): Row[] {
    if (parent) this.below.set(parent, rows);
    else this.top = rows;
    return rows;
  }

  forget(): void {
    this.top = undefined;
    this.below = new WeakMap();
  }

  /** Brings the rows up to date in place, and gives those to redraw. `undefined` is the whole tree. */
  async compare(how: Comparison<Row>, parent?: Row): Promise<(Row | undefined)[]> {
    const earlier = this.under(parent);
    if (!earlier || (parent && this.collapsed.has(parent))) return [];
    const known = new Map(earlier.map((row) => [this.keyOf(row), row]));
    // The editor knows a row by its identity.
    const rows = (await how.read(parent, earlier)).map((row) =>
      Object.assign(known.get(this.keyOf(row)) ?? row, row),
    );
    const differs =
      rows.length !== earlier.length ||
      rows.some((row, index) => (how.reorder ? row !== earlier[index] : !known.has(this.keyOf(row))));
    if (differs) this.keep(parent, rows);
    const outdated: (Row | undefined)[] = [];
    for (const row of rows) {
      const inside = await this.compare(how, row);
      outdated.push(...(how.looksOutdated(row) ? [row] : inside));
    }
    return differs ? [parent] : outdated;
  }
}
