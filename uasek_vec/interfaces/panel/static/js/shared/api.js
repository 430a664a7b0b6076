// Calls to the store's operations.

import { route } from "./route.js";

const token = new URLSearchParams(location.search).get("token");
const RESTARTED = "The panel was restarted. Open the address that it printed this time.";

/** A failure has a message for people, and the `status` of its reply. */
export async function call(operation, args = {}, space = route().space) {
  const response = await fetch(`/api/${operation}?${new URLSearchParams({ space: space ?? "" })}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(args),
  }).catch(() => {
    throw new Error("The panel has stopped. Start it again with “memory panel”.");
  });
  const reply = await response.json().catch(() => ({
    error: "The panel failed. Its terminal shows why.",
  }));
  if (!reply.error) return reply;
  const message = response.status === 401 ? RESTARTED : (reply.for_people ?? reply.error);
  throw Object.assign(new Error(message), { status: response.status });
}

export const wasChanged = (error) => error.status === 409;

/** Run `task` one at a time. Calls made meanwhile become a single further run. */
export function coalesced(task) {
  let running = null;
  let wanted = false;
  async function drain() {
    try {
      while (wanted) {
        wanted = false;
        await task();
      }
    } finally {
      running = null;
    }
  }
  return () => {
    wanted = true;
    return (running ??= drain());
  };
}
