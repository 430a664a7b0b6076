"""Known patterns of secrets."""


def looks_secret(text: str) -> bool:
    return "-----BEGIN" in text and "PRIVATE KEY" in text
