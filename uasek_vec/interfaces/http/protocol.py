"""What the server and its client agree on. A hook imports this, so it stays light."""

from uasek_vec import errors

SCOPE_HEADER = "Uasek-Scope"
"""Percent-encoded, as in a URL."""
ROLE_HEADER = "Uasek-Role"
OFFSET_HEADER = "Uasek-UTC-Offset"
KEY_HEADER = "Idempotency-Key"
KEY_KEPT_SECONDS = 86_400

STATUSES: dict[type[errors.UasekError], int] = {
    errors.InvalidInputError: 400,
    errors.NotAllowedError: 403,
    errors.NotFoundError: 404,
    errors.ChangedError: 409,
    errors.RefusedError: 409,
    errors.ModelError: 503,
    errors.StorageError: 503,
}
