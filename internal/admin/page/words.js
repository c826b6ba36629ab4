// Numbers, times and errors as a person would say them.

const whole = new Intl.NumberFormat("en");
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 2, notation: "compact" });

export const number = (n) => whole.format(n);
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const perSecond = (n) => `${rough.format(Math.ceil(n * 10) / 10)}/s`;
export const bytes = (n) => (n < 1e6 ? `${number(Math.round(n / 1e3))} kB` : `${number(Math.round(n / 1e5) / 10)} MB`);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)}\u00a0s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)}\u00a0min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)}\u00a0h`;
  return `${Math.round(seconds / 86400)}\u00a0days`;
}

const statuses = [
  [/^3/, "redirects to another address"],
  [/^40[13]/, "does not accept the credentials"],
  [/^(404|405|410)/, "has nothing at this address"],
  [/^413/, "finds the request too large"],
  [/^429/, "asks for fewer requests"],
  [/^4/, "rejects the request"],
  [/^50[234]/, "is unavailable"],
  [/^5/, "fails with an error of its own"],
];

const causes = [
  [/\bno replica\b|\bnats\b/i, null], // the fault is on this side
  [/connection refused/, "is not accepting connections"],
  [/no such host/, "has a host name that cannot be found"],
  [/x509:|tls:/, "cannot be reached securely"],
  [/timeout|deadline exceeded/, "does not answer in time"],
  [/connection reset|broken pipe|: EOF$/, "breaks off the connection"],
  [/no route to host|network is unreachable/, "cannot be reached"],
];

// explain sums up an error from a party, such as "The source". It returns "" for one that it
// does not know. The error is always shown as well.
export function explain(party, error) {
  const own = error.replace(/"(\\.|[^"\\])*"|https?:\/\/\S*[^\s:]/g, ""); // not what others wrote
  const status = own.match(/(?:^|: )([345]\d\d) (?:[A-Z]|from)/)?.[1];
  const cause = (status ? statuses : causes).find(([pattern]) => pattern.test(status ?? own))?.[1];
  return cause ? `${party} ${cause}` : "";
}
