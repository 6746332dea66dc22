// The WebSocket to the kernel. It is plain TCP on loopback, so no proxy setting can touch it.

import { once } from "node:events";
import { connect, type Socket as Tcp } from "node:net";
import type { Credentials } from "./protocol.ts";
import { WebSocket } from "./required.ts";
import { Flag } from "./waiting.ts";

const CONGESTED_BYTES = 4 << 20;

export class Socket {
  readonly hasRoom = new Flag();
  readonly #tcp: Tcp;
  readonly #socket: InstanceType<typeof WebSocket>;

  constructor(credentials: Credentials, onText: (text: Buffer) => void, onClose: () => void) {
    const { kernel_port: port, token, module_id: id } = credentials;
    const query = new URLSearchParams({ token, id });
    this.hasRoom.set();
    this.#tcp = connect(port, "127.0.0.1").on("drain", () => this.hasRoom.set());
    this.#socket = new WebSocket(`ws://127.0.0.1:${port}/ws?${query}`, {
      createConnection: () => this.#tcp,
      perMessageDeflate: false,
      skipUTF8Validation: true,
    });
    // `close` follows every error.
    this.#socket.on("message", onText).on("error", () => {});
    this.#socket.on("close", (_, reason) => {
      if (reason.length > 0) console.error(`the kernel closed the connection: ${reason}`);
      this.hasRoom.set();
      onClose();
    });
  }

  async open(): Promise<void> {
    await once(this.#socket, "open");
  }

  /** On a closed socket the frame is dropped. */
  send(text: string): void {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    // The frames of one turn of the loop share a system call.
    if (!this.#tcp.writableCorked) {
      this.#tcp.cork();
      process.nextTick(() => this.#tcp.uncork());
    }
    this.#socket.send(text);
    if (this.#tcp.writableLength > CONGESTED_BYTES) this.hasRoom.clear();
  }

  close(): void {
    this.#socket.terminate();
  }
}
