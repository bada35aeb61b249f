// Questions to the server, and elements for the answers.

const underWay = new Map();

export const $ = (id) => document.getElementById(id);

/** Strings become text nodes, so nothing that a user wrote is ever read as HTML. */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function forget(question) {
  underWay.get(question)?.abort();
}

/** The answer; or null if it failed, or was overtaken by the same question asked again. */
export async function ask(question, values = {}, form = "json") {
  forget(question);
  const asking = new AbortController();
  underWay.set(question, asking);
  try {
    const response = await fetch(`api/${question}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", "Geodb-Key": location.hash.slice(1) },
      body: JSON.stringify(values),
      signal: asking.signal,
    });
    if (!response.ok) throw new Error((await response.json()).error);
    if (question !== "view") $("error").hidden = true;
    return await response[form]();
  } catch (error) {
    if (!asking.signal.aborted) {
      $("error").textContent = error instanceof TypeError ? "geodb map has stopped." : error.message;
      $("error").hidden = false;
    }
    return null;
  }
}

export function whenSettled(action, milliseconds = 150) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
