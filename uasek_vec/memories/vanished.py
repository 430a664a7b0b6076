"""Noticing that the store which was here has gone, as after `git clean -fdx`."""

from uasek_vec.engine.call import Call


def vanished_notices(call: Call) -> list[str]:
    if not (copies := call.engine.safe.of_vanished(call)):
        return []
    if call.caller.is_remote:
        return ["Earlier memories have vanished. Ask the server's owner to run `memory doctor`."]
    command = "memory doctor --repair" + " --personal" * call.place.is_personal
    return [
        f"The earlier memories of {call.store_name} have vanished, but were backed up. "
        f"`{command}` brings them back. If you meant to start again, delete {copies[-1].parent}."
    ]
