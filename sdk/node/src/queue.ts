/** First in, first out. An array's `shift` copies it all once it is long. */
export class Queue<T> {
  #front: T[] = [];
  #back: T[] = [];

  get length(): number {
    return this.#front.length + this.#back.length;
  }

  push(item: T): void {
    this.#back.push(item);
  }

  shift(): T | undefined {
    if (this.#front.length === 0) this.#front = this.#back.splice(0).toReversed();
    return this.#front.pop();
  }

  /** Puts items back at the front, in their order. */
  putBack(items: T[]): void {
    this.#front.push(...items.toReversed());
  }

  toArray(): T[] {
    return this.#front.toReversed().concat(this.#back);
  }
}
