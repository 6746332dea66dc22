// Small ways to wait.

/** A condition that can be awaited, and can become false again. */
export class Flag {
  #waiting: Promise<void> | undefined;
  #release: (() => void) | undefined;
  isSet = false;

  set(): void {
    this.isSet = true;
    this.#release?.();
    this.#waiting = this.#release = undefined;
  }

  clear(): void {
    this.isSet = false;
  }

  wait(): Promise<void> {
    if (this.isSet) return Promise.resolve();
    return (this.#waiting ??= new Promise((release) => (this.#release = release)));
  }
}

/** Waits for the work, but no longer than this, and says whether it finished. */
export async function within(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<boolean>((resolve) => (timer = setTimeout(resolve, ms, false)));
  try {
    return await Promise.race([work.then(() => true), late]);
  } finally {
    clearTimeout(timer);
  }
}
