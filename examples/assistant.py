"""The memory of an assistant with many users, each in a scope. Run it as it is."""

import asyncio
import tempfile

from uasek_vec import AsyncMemoryStore, Settings


class Assistant:
    def __init__(self, memories: AsyncMemoryStore) -> None:
        self._memories = memories

    async def remember(self, user: str, fact: str, trip: str) -> None:
        await self._memories.scoped(user).save(fact, metadata={"trip": trip})

    async def answer(self, user: str, question: str) -> str:
        """A real one would put `context(question).text` into its model's prompt."""
        found = await self._memories.scoped(user).search(question, limit=1)
        return found.hits[0].memory.content if found.hits else "(nothing remembered)"

    async def delete_account(self, user: str) -> None:
        await self._memories.scoped(user).care.purge(all=True)


async def main(root: str) -> None:
    settings = Settings.from_environment()._replace(home=root)  # So that no backup is left behind.
    async with AsyncMemoryStore(root, settings=settings) as memories:
        assistant, question = Assistant(memories), "Where should I sit?"
        await asyncio.gather(
            assistant.remember("ann", "I prefer aisle seats.", trip="rome"),
            assistant.remember("ann", "I am vegetarian.", trip="rome"),
            assistant.remember("bob", "I always sit by the window.", trip="oslo"),
        )
        for user in ("ann", "bob"):
            print(f"{user} asks “{question}”: {await assistant.answer(user, question)}")
        await assistant.delete_account("bob")
        print(f"bob, once erased, asks “{question}”: {await assistant.answer('bob', question)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(folder))
