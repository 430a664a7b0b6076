// A client of `memory serve`. With UASEK_SERVER and UASEK_TOKEN set: npx tsx examples/client.ts

type Metadata = Record<string, string | number | boolean | null>;
type Memory = { id: string; title: string; content: string; metadata: Metadata };
type Hit = { memory: Memory; score: number; weak: boolean; outdated_by: string | null };
type Conflict = { memories: [Memory, Memory]; reason: string };

const TRIES = 4;

class Memories {
  #url: string;
  #headers: Record<string, string>;

  constructor(url: string, token: string, scope: string) {
    this.#url = url;
    this.#headers = {
      Authorization: `Bearer ${token}`,
      "Content-Type": "application/json",
      "Uasek-Scope": encodeURIComponent(scope),
    };
  }

  save(content: string, metadata: Metadata = {}) {
    return this.#call<{ memory: Memory; conflicts: Conflict[] }>("save", { content, metadata });
  }

  search(query: string, where: Metadata = {}) {
    return this.#call<{ hits: Hit[]; conflicts: Conflict[] }>("search", { query, where });
  }

  /** Every try has the same key, so a write is applied once. */
  async #call<Result>(operation: string, args: object): Promise<Result> {
    const headers = { ...this.#headers, "Idempotency-Key": crypto.randomUUID() };
    const request = { method: "POST", headers, body: JSON.stringify(args) };
    for (let tried = 1; ; tried++) {
      const reply = await fetch(`${this.#url}/v1/${operation}`, request).catch((error) => {
        if (tried === TRIES) throw error;
      });
      if (reply?.ok) return (await reply.json()) as Result;
      if (reply && (tried === TRIES || (reply.status < 500 && reply.status !== 429))) {
        throw new Error(`${reply.status}: ${await reply.text()}`);
      }
      const seconds = Number(reply?.headers.get("Retry-After") ?? tried);
      await new Promise((resume) => setTimeout(resume, 1000 * seconds));
    }
  }
}

async function main() {
  const { UASEK_SERVER = "http://127.0.0.1:8765", UASEK_TOKEN = "" } = process.env;
  const ann = new Memories(UASEK_SERVER, UASEK_TOKEN, "ann");
  await ann.save("Prefers aisle seats.", { trip: "rome" });
  const { hits } = await ann.search("where to sit?", { trip: "rome" });
  for (const { score, memory } of hits) console.log(score.toFixed(2), memory.content);
}

main();
