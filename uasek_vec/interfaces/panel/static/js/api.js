// Calls to the store's operations.

const token = new URLSearchParams(location.search).get("token");

export async function call(operation, args = {}) {
  const response = await fetch(`/api/${operation}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(args),
  }).catch(() => {
    throw new Error("The panel has stopped. Run `memory panel` again.");
  });
  const reply = await response.json().catch(() => ({
    error: "The panel failed. Its terminal shows why.",
  }));
  if (reply.error) throw new Error(reply.error);
  return reply;
}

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
