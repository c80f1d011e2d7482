// Forms and their fields. An error appears within its form, and leaves what was typed in place.

import { ApiError } from "../core/api.js";
import { fill, html, newId, setAttributes } from "../core/dom.js";
import { button, whileBusy } from "./button.js";
import { keepDraft } from "./form-draft.js";
import { icon } from "./icons.js";
import { cluster, sentence, small } from "./layout.js";
import { failure, messageOf } from "./toast.js";

/** @import { Attributes, Child } from "../core/dom.js" */
/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */
/** @typedef {Record<string, string>} Values What each field holds, by its name. A ticked box holds "on". */

const { div, input, label, option, p } = html;

const TYPING_PAUSE_MS = 250;

/** For what is not prose, such as an address, which a phone must not correct. */
export const VERBATIM = { autocapitalize: "off", autocorrect: "off", spellcheck: "false" };

/** An error that is shown beside one field. */
export class FieldError extends Error {
  /**
   * @param {string} field Its name.
   * @param {string} message
   */
  constructor(field, message) {
    super(message);
    this.field = field;
  }
}

/**
 * @param {string} text
 * @param {Control} control
 * @param {Child} [hint]
 */
export function field(text, control, hint) {
  control.id = newId();
  const described = div({ id: newId(), class: "field-notes" }, hint && small(hint));
  control.setAttribute("aria-describedby", described.id);
  return div({ class: "field" }, label({ for: control.id }, text), control, described);
}

/** @type {(name: string, value?: string | number | null, more?: Attributes) => HTMLInputElement} */
export const textInput = (name, value, more) => input({ name, value, autocomplete: "off", ...more });

/** @type {(name: string, more?: Attributes) => HTMLInputElement} */
export const secretInput = (name, more) => textInput(name, "", { type: "password", ...more });

/** @type {(name: string, value?: string | null, more?: Attributes) => HTMLTextAreaElement} */
export const textArea = (name, value, more) => html.textarea({ name, rows: 3, ...more }, value);

/** @type {(name: string, checked?: boolean, more?: Attributes) => HTMLInputElement} */
export const checkbox = (name, checked, more) => input({ name, type: "checkbox", checked, ...more });

/**
 * @param {string} name
 * @param {[value: string, text: string][]} choices
 * @param {string | null} [chosen]
 */
export function select(name, choices, chosen) {
  return html.select(
    { name },
    choices.map(([value, text]) => option({ value, selected: value === chosen }, text)),
  );
}

/**
 * A choice that stands outside any form, and acts at once.
 * @param {string} text
 * @param {[value: string, text: string][]} choices
 * @param {() => unknown} onchange
 * @param {string | null} [chosen]
 */
export function picker(text, choices, onchange, chosen) {
  const control = select("", choices, chosen);
  setAttributes(control, { name: null, "aria-label": text, onchange });
  return control;
}

/**
 * Shows the fields that belong to what is chosen. The others are neither checked nor sent.
 * @param {HTMLSelectElement} choice
 * @param {Record<string, Child>} groups
 */
export function dependingOn(choice, groups) {
  return Object.entries(groups).map(([value, fields]) => {
    const group = html.fieldset({ class: "stack" }, fields);
    const update = () => (group.hidden = group.disabled = choice.value !== value);
    choice.addEventListener("change", update);
    update();
    return group;
  });
}

/** @type {(...fields: Child[]) => HTMLElement} */
export const sideBySide = (...fields) => div({ class: "fields" }, fields);

/**
 * Lets a text field offer values. It takes any other too.
 * @param {HTMLInputElement} control
 * @param {[value: string, text?: string][]} offers
 */
export function suggestions(control, offers) {
  const list = html.datalist(
    { id: newId() },
    offers.map(([value, text]) => option({ value }, text)),
  );
  control.setAttribute("list", list.id);
  return list;
}

/**
 * A search field, which searches whenever the typing pauses.
 * @param {string} text
 * @param {() => unknown} search
 * @param {string | null} [value]
 */
export function searchBox(text, search, value) {
  let timer = 0;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_PAUSE_MS);
  };
  const control = input({ type: "search", "aria-label": text, placeholder: text, maxlength: 200, value, oninput });
  return Object.assign(div({ class: "search" }, icon("search"), control), { words: () => control.value.trim() });
}

/**
 * @typedef {object} Submission
 * @property {string} label The text of its button.
 * @property {(values: Values) => unknown} submit
 * @property {"primary" | "danger" | false} [kind]
 * @property {string} [slow] What to say meanwhile, if it can take long.
 * @property {Child} [others] Further buttons.
 * @property {() => void} [cancel] Gives it a button “Cancel”, which also forgets its draft.
 * @property {string} [draft] The name under which this tab keeps what is typed, other than secrets, until it is sent.
 */

/**
 * @param {Submission} submission
 * @param {Child[]} fields
 */
export function form({ label, submit, kind = "primary", slow, others, cancel, draft }, ...fields) {
  const outcome = div({ class: "outcome", "aria-live": "polite" });
  const submitter = html.button({ class: `button ${kind || ""}` }, label);
  const giveUp = () => {
    forgetDraft?.();
    cancel?.();
  };
  const buttons = cluster(others, cancel && button("Cancel", giveUp), submitter);
  const element = html.form({ class: "stack" }, fields, outcome, buttons);
  const forgetDraft = draft ? keepDraft(element, draft) : undefined;

  async function attempt() {
    clearErrors(element);
    fill(outcome, slow && small(slow));
    try {
      await submit(valuesOf(element));
      forgetDraft?.();
      fill(outcome);
    } catch (error) {
      const control = fieldAtFault(element, error);
      fill(outcome, !control && failure(error));
      if (control) showError(control, messageOf(error));
      else submitter.scrollIntoView({ block: "nearest" });
    }
  }

  element.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(submitter, attempt);
  });
  // The browser cannot point at a field that is folded away.
  element.addEventListener("invalid", ({ target }) => unfoldAround(/** @type {Element} */ (target)), true);
  return element;
}

/**
 * @param {HTMLFormElement} element
 * @returns {Values}
 */
function valuesOf(element) {
  return Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, String(value)]));
}

/**
 * The lines of a text that are not empty.
 * @param {string} text
 */
export function linesOf(text) {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

/**
 * Reads lines such as `Name: value`.
 * @param {string} text
 */
export function headersOf(text) {
  const pairs = linesOf(text).map((line) => {
    const [, name, value] = /^([^:\s]+)\s*:\s*(.*)$/.exec(line) ?? [];
    if (!name) throw new FieldError("headers", "Write each header on a line of its own, as in “Name: value”.");
    return [name, value];
  });
  return Object.fromEntries(pairs);
}

/**
 * The daemon's refusal of a value quotes that value first, or else names its parameter in backticks.
 * @param {HTMLFormElement} element
 * @param {unknown} error
 */
function fieldAtFault(element, error) {
  const fields = /** @type {Control[]} */ ([...element.querySelectorAll(".field > :is(input, textarea):enabled")]);
  if (error instanceof FieldError) return fields.find(({ name }) => name === error.field);
  if (!(error instanceof ApiError) || error.status !== 400) return undefined;

  const quoted = /"([^"]+)"/.exec(error.message)?.[1];
  const holding = fields.filter(({ value }) => value.trim() === quoted);
  const named = fields.filter(({ name }) => error.message.includes(`\`${name}\``));
  const suspects = holding.length > 0 ? holding : named;
  return suspects.length === 1 ? suspects[0] : undefined;
}

/** @param {Element} control */
function unfoldAround(control) {
  control.closest("details")?.setAttribute("open", "");
}

/**
 * @param {HTMLElement} control
 * @param {string} message
 */
function showError(control, message) {
  control.parentElement
    ?.querySelector(".field-notes")
    ?.prepend(p({ class: "field-error", role: "alert" }, sentence(message)));
  control.setAttribute("aria-invalid", "true");
  unfoldAround(control);
  control.focus();
}

/** @param {HTMLFormElement} element */
function clearErrors(element) {
  element.querySelectorAll(".field-error").forEach((error) => error.remove());
  element.querySelectorAll("[aria-invalid]").forEach((control) => setAttributes(control, { "aria-invalid": null }));
}
