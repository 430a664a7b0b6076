"""Trusting a server whose certificate is the user's own."""

import ssl

from uasek_vec.errors import InvalidInputError


def trusting(certificate: str | None, setting: str) -> ssl.SSLContext:
    """Of the file that `setting` names; without one, of the system's authorities."""
    try:
        return ssl.create_default_context(cafile=certificate or None)
    except OSError as error:
        raise InvalidInputError(
            f"{setting} cannot be read ({error}). Give the path of a PEM certificate."
        ) from error
