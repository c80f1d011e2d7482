// Builds the elements of Markdown that the daemon has parsed.

import { html } from "../core/dom.js";
import { copyButton } from "./button.js";

/** @import { MarkdownNode } from "../api.js" */

const PLAIN_TAGS = /** @type {const} */ (["p", "blockquote", "code", "ul", "li", "em", "strong", "del", "br", "hr"]);
const TABLE_TAGS = /** @type {const} */ (["thead", "tbody", "tr", "th", "td"]);

/** @param {MarkdownNode[]} nodes */
export function markdown(nodes) {
  return html.div({ class: "markdown" }, nodes.map(build));
}

/**
 * The daemon sends nothing else, and still a tag or an address that is not known here stays text.
 * @param {MarkdownNode} node
 * @returns {import("../core/dom.js").Child}
 */
function build(node) {
  if (typeof node === "string") return node;
  const children = node.children.map(build);
  if (node.tag === "a") return outsideLink(node.href ?? "", children);
  if (node.tag === "ol") return html.ol({ start: node.start }, children);
  if (node.tag === "table") return html.div({ class: "table", tabindex: 0 }, html.table(children));
  if (node.tag === "pre") {
    const code = html.pre(children);
    return html.div({ class: "code-block" }, code, copyButton("Copy the code", code.textContent ?? ""));
  }
  // An answer's headings must not pass for the page's own.
  if (/^h[1-6]$/.test(node.tag)) return html.h3(children);

  const tag = [...PLAIN_TAGS, ...TABLE_TAGS].find((known) => known === node.tag);
  return tag ? html[tag]({ class: node.align && `align-${node.align}` }, children) : children;
}

/**
 * A link that leaves toolkeep. It names its real host if its text does not.
 * @param {string} href
 * @param {import("../core/dom.js").Child} text
 */
export function outsideLink(href, text) {
  if (!/^(https?:\/\/|mailto:)/i.test(href) || !URL.canParse(href)) return text;
  const link = html.a({ href, title: href, target: "_blank", rel: "noopener noreferrer" }, text);
  const { hostname } = new URL(href);
  const shown = (link.textContent ?? "").replace(/^https?:\/\//i, "").split(/[/?#:]/)[0];
  // A character in the text that turns the writing around must not reach the host.
  return [link, hostname && shown !== hostname && html.bdi({ class: "small" }, ` (${hostname})`)];
}

/**
 * A plain text whose addresses can be clicked.
 * @param {string} text
 */
export function linkified(text) {
  const parts = text.split(/(https?:\/\/\S*[^\s.,;:!?)])/);
  return parts.map((part, index) => (index % 2 === 1 ? outsideLink(part, part) : part));
}
