// Talks to the server, or reads the answers saved in a report.

/** @type {Saved | null} */
export const saved = JSON.parse(document.getElementById("saved")?.textContent ?? "null");

/**
 * @template {keyof Actions} A
 * @param {A} action
 * @param {object} [details]
 * @returns {Promise<Actions[A]>}
 */
export async function call(action, details) {
  const body = JSON.stringify({ action, ...details });
  const response = await fetch(`/api${location.search}`, { method: "POST", body }).catch(() => {
    throw new Error("the console has stopped");
  });
  if (response.ok) return response.json();
  throw new Error(response.status === 400 ? (await response.json()).error : await response.text());
}

/** @type {Ask} */
export async function askSaved({ query, object }) {
  const answer = object ? saved?.objects[object] : saved?.answers[query];
  if (!answer) throw new Error("this report does not go that deep: open the dump with `tenure console`");
  return answer;
}

/**
 * Runs `step` now and then again after each interval, until the signal aborts.
 * @param {AbortSignal} signal
 * @param {number} milliseconds
 * @param {() => Promise<void>} step
 * @param {(error: unknown) => void} report Told each failure, and `null` at each success.
 */
export async function repeat(signal, milliseconds, step, report) {
  while (!signal.aborted) {
    const error = await step().then(
      () => null,
      (error) => error,
    );
    if (!signal.aborted) report(error);
    await new Promise((resolve) => setTimeout(resolve, error ? 2000 : milliseconds));
  }
}
