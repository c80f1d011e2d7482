// Puts an error into words that whoever wrote the script can act on.

import natives from "natives";
import { json } from "./json.js";

const MAX_QUOTED_CHARS = 160;
const FILES = 'use `files` from "toolkeep", with the permission `read` or `write`';
const MODULE = 'this is an ES module with no packages: use `export`, and `import { … } from "toolkeep"`';

/** What to use in place of what other runtimes have. @type {[RegExp, string][]} */
const INSTEAD = [
  [/^(fs|fs.promises|path|__dirname|__filename)$/, FILES],
  [/^(https?|net|axios|node-fetch|undici|XMLHttpRequest|WebSocket)$/, "use `fetch`, with the permission `net`"],
  [/^child_process$/, 'use `callTool("terminal", { command })` from "toolkeep", with the permission `tools`'],
  [/^process$/, 'use the arguments of `call`, or `setting` and `env` from "toolkeep"'],
  [/^(Buffer|buffer|util)$/, "use Uint8Array, TextEncoder, TextDecoder, atob and btoa"],
  [/^crypto$/, "use the global `crypto`: getRandomValues, randomUUID, subtle.digest and HMAC"],
  [/^(url|querystring)$/, "use the globals URL and URLSearchParams"],
  [/^(setImmediate|timers|timers.promises)$/, "use setTimeout"],
  [/^localStorage$/, 'use `store` from "toolkeep", with the permission `store`'],
  [/^(document|window|DOMParser)$/, "there is no DOM: use regular expressions, and `globalThis`"],
  [/^(require|module|exports|Deno|Bun)$/, MODULE],
  [/^(store|files|setting|env|callTool|attach)$/, 'import it from "toolkeep"'],
];

/** Maps a line and column in the code that runs to those in the code that was written, where the two differ. */
export const rewritten = { place: (/** @type {number} */ line, /** @type {number} */ column) => [line, column] };

/**
 * The engine gives no place for a failed import, and for an unknown name at best that of an earlier statement.
 * @param {string} name @param {string[]} lines @param {number} from
 */
function firstUse(name, lines, from) {
  const use = new RegExp(`(?<![\\w.])${RegExp.escape(name)}(?!\\w)`);
  const index = lines.findIndex((line, at) => at + 1 >= from && !line.trimStart().startsWith("//") && use.test(line));
  return [index + 1, (lines[index]?.search(use) ?? 0) + 1];
}

/** @param {unknown} error */
export function explain(error) {
  if (!(error instanceof Error)) return typeof error === "string" ? error : (json(error) ?? String(error));
  const file = natives.setting("toolkeep:file") ?? "";
  const lines = (natives.setting("toolkeep:script") ?? "").split("\n");
  const [, message, ...parsed] = /^([^]*?)(?: at line (\d+), col (\d+))?$/.exec(String(error)) ?? [];
  const [, imported, undefinedName] = /cannot import "(.*)"|ReferenceError: (\w+) is not defined/.exec(message) ?? [];
  const name = imported?.replace("node:", "") ?? undefinedName;
  const instead = INSTEAD.find(([names]) => names.test(name))?.[1] ?? (imported && MODULE);
  const exports = /export/.test(message) && '"toolkeep" has setting, env, store, files, callTool and attach';
  const words = [message, instead || (error instanceof SyntaxError && exports)].filter(Boolean).join("; ");

  const frame = String(error.stack).split(`(${file}:`)[1]?.split(/[:)]/, 2);
  const found = (parsed[0] ? parsed : frame)?.map(Number);
  const place = found?.[0] && !imported ? rewritten.place(found[0], found[1]) : [0, 0];
  const [line, column] = name ? firstUse(imported ?? name, lines, place[0]) : place;
  if (!line) return words;
  const start = Math.max(0, column - MAX_QUOTED_CHARS / 2);
  const quoted = lines[line - 1]?.slice(start, start + MAX_QUOTED_CHARS).trim();
  const isThen = /not a callable/.test(message) && /callTool\(.*\)\.(then|catch)\b/.test(quoted ?? "");
  const hint = isThen ? "; callTool gives its text at once, not a promise" : "";
  return `${words}${hint}\n  at ${file}, line ${line}, column ${column}${quoted ? `: ${quoted}` : ""}`;
}
