// A question before something that is large, or cannot be undone.

import { byId, h } from "./dom.js";

/** Resolves to the label of the answer that was chosen, or to "" for none. The last is advised. */
export function ask(question, explanation, answers) {
  const dialog = byId("question");
  const kind = (label) => (label === answers.at(-1) ? "button.primary" : "button");
  dialog.replaceChildren(h("form", { method: "dialog" },
    h("h2", { id: "question-heading" }, question),
    explanation,
    h("div.actions", {},
      h("button", { type: "button", autofocus: true, onclick: () => dialog.close("") }, "Cancel"),
      answers.map((label) => h(kind(label), { value: label }, label)))));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}
