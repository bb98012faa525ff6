// Fields, and forms that show their own errors.

import { fill, h, problem } from "./dom.js";

export const field = (label, control, wide) =>
  h(wide ? "label.field.wide" : "label.field", {}, h("span", {}, label), control);
export const fields = (...children) => h("div.fields", {}, children);
export const whole = (name, attributes) => h("input", { name, type: "number", min: 0, step: 1, ...attributes });
export const submit = (text) => h("button.primary", { type: "submit" }, text);

/** Each option is a value, or a value and its text. */
export function select(name, options, chosen, attributes = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h(
    "select",
    { name, ...attributes },
    pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

/** `action` gets the fields that are not blank, with numbers as numbers. An error's readings become buttons. */
export function form(action, ...children) {
  const errors = h("div");
  let busy = false;
  function onsubmit(event) {
    event.preventDefault();
    const controls = [...element.querySelectorAll("[name]")].filter(
      (one) => one.value !== "" && (one.type !== "radio" || one.checked),
    );
    send(Object.fromEntries(controls.map((one) => [one.name, one.type === "number" ? Number(one.value) : one.value])));
  }
  async function send(values) {
    if (busy) return;
    const button = element.querySelector("button[type=submit]");
    fill(errors);
    button?.setAttribute("aria-disabled", (busy = true));
    try {
      await action(values);
    } catch (error) {
      const choices = (error.readings ?? []).map(({ meaning, options }) =>
        h("button", { type: "button", onclick: () => send({ ...values, ...options }) }, `Read as ${meaning}`),
      );
      fill(errors, problem(error), choices.length > 0 && h("div.actions.readings", {}, choices));
      const culprit = [...element.querySelectorAll("[name]")].find(
        (one) => one.name === error.param?.split(".").at(-1),
      );
      culprit?.closest("details")?.setAttribute("open", "");
      culprit?.focus();
    }
    button?.setAttribute("aria-disabled", (busy = false));
  }
  const element = h("form", { onsubmit }, children, errors);
  return element;
}
