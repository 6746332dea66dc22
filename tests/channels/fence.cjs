// Keeps a plugin's process on loopback, and writes down each other host that it tries.

const dns = require("node:dns");
const { appendFileSync } = require("node:fs");
const { Socket } = require("node:net");

function refusal(host) {
  if (!host || ["127.0.0.1", "::1", "localhost"].includes(host)) return undefined;
  const error = Object.assign(new Error(`${host} is outside the test`), { code: "ENOTFOUND" });
  appendFileSync(process.env.ESCAPES, `${error.stack}\n`);
  return error;
}

const { connect } = Socket.prototype;
Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const error = refusal(typeof second === "string" ? second : first?.host);
  if (!error) return connect.apply(this, args);
  this.connecting = true;
  process.nextTick(() => this.destroy(error));
  return this;
};

const { lookup } = dns;
dns.lookup = (host, ...rest) => {
  const error = refusal(host);
  return error ? process.nextTick(rest.at(-1), error) : lookup(host, ...rest);
};

const { lookup: promised } = dns.promises;
dns.promises.lookup = (host, options) => {
  const error = refusal(host);
  return error ? Promise.reject(error) : promised(host, options);
};

require("node:module").syncBuiltinESMExports();
