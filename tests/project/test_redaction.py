import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uasek_vec.text.redaction import looks_secret, redact, redact_json, unredact

# Put together here, so that scanners do not take this file for a leak.
KEY = "sk-" + "proj-Ab3dEf6hIj9kLm2nOp5qRs8t"
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))
BODY = "MIIEowIBAAKCAQEA7bq98s1lPm0x"

SECRETS = [
    ("Use {} for staging.", KEY),
    ("密钥是{}请保管", KEY),
    ("{}", "sk-" + "a" * 24),
    ("push with {}", "ghp_" + "a1B2" * 9),
    ("id {}.", "AKIA" + "IOSFODNN7EXAMPLE"),
    ("before\n{}\nafter", f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n{BODY}\nab==\n{END}"),
    ("{} and it was cut", f"{BEGIN}\n{BODY}\n{BODY}"),
    ("password={}", "hunter2"),
    ("DB_PASSWORD = {} on staging", "swordfish"),
    ("The wifi password: {}.", "swordfish"),
    ("password: {} (rotate it)", "Tr0ub4dor&3"),
    ("**Password:** {}", "hunter2"),
    ('{{"accessToken": "{}", "n": 1}}', "two words"),
    ('{{\\"password\\": \\"{}\\"}}', "hunter2"),
    ("export AWS_SECRET_ACCESS_KEY={}", "wJalr/K7MDENG+bPx"),
    ("https://example.org/?token={}&page=2", "abc123"),
    ("Server=db;Pwd={};User Id=sa", "a;b1"),
    ("secret: password = {}", "abc"),
    ("contraseña: {}", "añoNuevo7"),
    ("数据库密码：{}，别外传", "hunter2"),
    ("postgres://{}@db.example.org/app", "admin:p@ss"),
    ("redis://{}@cache", ":pa/ss"),
    ("Authorization: Bearer {}", "abcdefghijkl"),
    ("The Grafana admin password is {}", "Tr0ub4dor&3xyz"),
    ("The password for the staging db.internal host is now {}.", "hunter2!"),
    ('The wifi password is "{}", in lower case.', "correct horse"),
    ("The API key was changed to `{}`", "9f8e7d6c5b4a"),
    ("The door PIN is {}", "4821"),
    ("La contraseña de Grafana es {}.", "añoNuevo7"),
    ("数据库密码是{}，别外传", "hunter2"),
    ("Use {}. It is for staging.", f"{KEY}.Zx81-tail"),
    ("Use {} there", "sk-" + "ws-H.Ab3dEf6hIj9kLm2nOp5qRs8t"),
    ("Mail goes out with {}", "SG." + "Ab3dEf6hIj9kLm2nOp5qRs.Ab3dEf6hIj9kLm2nOp5qRs8t"),
]
PROSE = [
    "The token expires after 15 minutes, and passwords are hashed with argon2.",
    "To reset a password: open Settings. Password: 12 characters or more.",
    "Token: a unit of text. 1 token = 4 characters. Cost per token: $0.002",
    "The secret: patience.",
    "max_tokens=4096, password_min_length=12, if token == other",
    "password=$DB_PASSWORD token=${TOKEN} api_key=<your-key> token = read_token()",
    "A risk-assessment-for-2026-planning of sk-learn-compatible-estimators",
    "ssh://git@example.org/repo and http://localhost:8080/@scope/name",
    "La contraseña: debe cambiarse cada mes. 密码：至少十二位。",
    "Send a Bearer authentication header.",
    "The password is required, and the token is base64-encoded. The secret is SHA256 of it.",
    "The API key is STRIPE_API_KEY, the password is in .env, and the secret is /run/secrets/db1.",
    "The token is 256-bit; the secret is `config2.yaml`.",
    "La contraseña es obligatoria. 密码是必填的。",
    "The numpy pin is 1.26.4, the private key is 4096 bits, and the max token is 128000.",
    "The token is HMAC-SHA256 signed. The password is PBKDF2-SHA256. The secret is k8s-managed.",
    "See sk-learn.metrics.accuracy_score. The spin is 123456.",
]


@pytest.mark.parametrize(("template", "secret"), SECRETS)
def test_only_the_secret_is_replaced(template, secret):
    redacted = template.format("[REDACTED]")
    assert looks_secret(template.format(secret))
    assert redact(template.format(secret)) == (redacted, 1)
    assert redact(redacted) == (redacted, 0)


@pytest.mark.parametrize("text", PROSE)
def test_prose_stays(text):
    assert redact(text) == (text, 0)
    assert not looks_secret(text)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*(t.format(s) for t, s in SECRETS), *PROSE]), max_size=5))
def test_lines_are_redacted_alike_in_any_company(lines):
    assert redact("\n\n# ".join(lines))[0] == "\n\n# ".join(redact(line)[0] for line in lines)


def test_json_is_redacted_by_key_and_in_keys():
    value = {"db": {"password": "two words", "port": 1}, KEY: 1, f"{KEY}x": [KEY], "token": None}
    redacted, count = redact_json(value)
    assert count == 4
    assert redacted == {
        "db": {"password": "[REDACTED]", "port": 1},
        "[REDACTED]": 1,
        "[REDACTED] 2": ["[REDACTED]"],
        "token": None,
    }
    assert unredact(redacted, value) == value


def test_local_text_stays_only_where_nothing_else_changed():
    local = ["token=one1", "token=two2", f"Use {KEY} here", "see https://a:b@example.org/x"]
    incoming = ["new", *["token=[REDACTED]"] * 2, "Use [REDACTED] there", "see [REDACTED]"]
    assert unredact(incoming, local) == ["new", *local[:2], incoming[3], local[3]]
