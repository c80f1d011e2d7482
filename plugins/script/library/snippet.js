// `run_script`: a piece of code whose result is its last expression, what it returns, or what it prints.

import natives from "natives";
import { printing } from "./console.js";
import { explain, rewritten } from "./explain.js";
import { json } from "./json.js";
import { idle } from "./loop.js";
import * as toolkeep from "./toolkeep.js";

/** The pattern is sticky, so that it finds only the imports at the top, and none in a string. */
const IMPORT =
  /((?:\s|;|\/\/.*\n|\/\*[^]*?\*\/)*)import\s*(?:\*\s*as\s+(\w+)|(\{[^}]*\})|(\w+))\s*from\s*("[^"\n]*"|'[^'\n]*')/gy;
const RETURN = "return ";

/** @param {number} id */
const readResult = (id) => toolkeep.callTool("read_result", { id });

export async function runSnippet() {
  const code = natives.setting("toolkeep:script") ?? "";
  /** @type {string[]} */
  const lines = [];
  printing.to = (line) => lines.push(line);
  Object.assign(globalThis, { callTool: toolkeep.callTool, readResult });
  try {
    const isPlain = !/\bawait\b/.test(code) && natives.isScript(code);
    const value = await natives.evaluate(isPlain ? code : asFunction(code));
    await idle();
    natives.throwUnhandled();
    if (value !== undefined) lines.push(typeof value === "string" ? value : (json(value) ?? String(value)));
  } catch (error) {
    throw [...lines, explain(error)].join("\n");
  }
  return lines.length ? lines.join("\n") : "undefined: end the code with an expression, or print with console.log";
}

/** @param {string} body */
function lastExpressions(body) {
  try {
    return natives.lastExpressions(body);
  } catch (error) {
    throw new SyntaxError(/** @type {Error} */ (error).message, { cause: error });
  }
}

/** Only a function may `return`, and only a module may `import`, so the imports become calls. @param {string} code */
function asFunction(code) {
  const body = code.replace(IMPORT, (_, before, all, some, only, from) => {
    const names = all ?? only ?? some.replace(/\s+as\s+/g, ": ");
    return `${before}var ${names} = { readResult, ...await import(${from}) }`;
  });
  const lines = body.split("\n");
  const ends = lastExpressions(body);
  for (const [line, start] of ends.toReversed()) {
    lines[line - 1] = [...lines[line - 1]].toSpliced(start - 1, 0, RETURN).join("");
  }
  rewritten.place = (line, column) => [
    line - 1,
    ends.reduce((left, [at, start]) => (at === line - 1 && left > start ? left - RETURN.length : left), column),
  ];
  return `(async () => {\n${lines.join("\n")}\n})()`;
}
