"""Known patterns of secrets. Each takes time linear in the text, whatever the text is."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

REDACTED = "[REDACTED]"

# A whole block; or, where its end was cut off, the header and the base64 after it.
_PRIVATE_KEY = r"""
    (?P<value>-----BEGIN[ A-Z0-9]{0,30}PRIVATE\ KEY[ A-Z]{0,10}-----
      (?: (?:[^-]++|-(?!----))*+ -----END[ A-Z0-9]{0,60}-----
        | (?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)*+ ))"""
_TOKEN = r"""
    (?:(?<![A-Za-z0-9])|(?<=\\n)|(?<=%[0-9A-F]{2}))
    (?P<value>(?: sk-(?=[\w.-]{16})[\w-]+ | gh[a-z]_\w{16,} | github_pat_\w{20,}
      | A[KS]IA[A-Z0-9]{16,}
      | [sr]k_(?:live|test)_\w{16,} | xox[a-z]-[\w-]{16,} | glpat-[\w-]{16,} | AIza[\w-]{30,}
      | (?:hf|npm)_[A-Za-z0-9]{30,} | eyJ[\w-]{8,200}+\.eyJ[\w-]++(?:\.[\w-]*)?
      | (?:SG|ya29|hvs)\.[\w-]{20,} ) (?:[.+/~][\w-]++)*+ =*+ )"""
_BEARER = r"""
    (?:authorization\W{1,6}(?:bearer|basic|token) | bearer(?=\ [a-z._~+/-]{0,40}\d))
    \ (?P<value>[\w.~+/=-]{8,})"""
# A password may hold a slash, but `host:8080/@name` is a port and a path.
_URL_CREDENTIALS = r"""
    ://(?P<value>[^\s/:"<>]*+:(?:[^\s/"<>]+|(?!\d+/)[^\s@"<>]{1,100}+) | [\w-]{20,}+)@"""

_NAME = r"""(?:(?P<password>pass(?:word|wd|phrase)|pwd|(?<=_)pass|contraseña|密码|口令)
    | token | secret | (?:api|access|secret|private)[_\ -]?key | 令牌 | 密钥)"""
_SIGN = r"""\\?["'`*\]]{0,2}[ \t]{0,40}(?::=|=>|=(?!=)|:(?!:)|：)"""
_ASSIGNMENT = rf"""
    {_NAME} (?P<sign>{_SIGN}(?:\*\*(?=\ ))?[ \t]{{0,40}})
    (?!{_NAME.replace("?P<password>", "?:")}{_SIGN})
    (?: (?P<quote>\\?["'`]) (?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n]))++) (?P=quote)
      | \\?["'`“]? (?P<value>(?:(?-i:[^\s"'`”,;&\u2e80-\ud7af\uff00-\uffef])
                              | [,;&](?=[!#-~])(?![\w ]{{1,40}}=))++) )"""

# As people say it: "the password for Grafana is now ...".
_SENTENCE = rf"""
    (?:{_NAME}|\bclave|\b(?-i:PIN)\b)
    (?:\ (?:for|of|on|to|at|del?|para)(?:\ [\w@.-]{{1,40}}+){{1,5}}?)?
    (?:(?:\ (?:(?:was\ |has\ been\ )?(?:changed|reset|set)\ to|is|was|es|era)(?:\ now|\ ahora)?)
        :?\ | (?:是|改为|改成|设为|为)[:：]?\ ?)
    (?: (?P<quote>["'`]) (?P<quoted>(?:(?!(?P=quote))[^\n]){{1,200}}+) (?P=quote)
      | [“*]{{0,2}} (?P<value>(?-i:[^\s"'`”\u2e80-\ud7af\uff00-\uffef]++)) )"""
# Only for what is captured or offered unasked, where a false alarm costs less than in an export:
# a value straight after its name, a command's password or a webhook, and a random key.
_BARE = r"""
    (?:(?P<password>pass(?:word|wd|phrase)?|pwd|contraseña|clave|密码|口令)|token|secret|key|密钥)
    [\ =]?(?P<quote>["'`])?(?(quote)(?P<quoted>[^\s"'`]{1,200}+)|(?<=[\ =码令钥])
    (?P<value>[!#-&(-_a-~]{1,200}+))"""
_IN_A_COMMAND = r"""
    (?: \b(?:mysql\w*|mariadb)\b[^\n]{0,200}?\ -p | \ (?:-u|--user)\ ["']?[^\s:]{1,60}:
      | (?:--password|sshpass\ -p)[\ =] | hooks\.slack\.com/\w+/ | /api/webhooks/ )
    ["']?(?P<value>[^\s"'`]++)"""
_RANDOM = r"""
    (?<![\w/.+-])(?=[\w+]{0,99}?[a-z][A-Z])(?=[\w+]{0,99}?\d[A-Za-z]{1,99}?\d)
    (?P<value>[A-Za-z\d+]{20,}+=*+)"""
# A variable, a file, a standard or a quantity, which such a sentence names as often as a secret.
_TERM = re.compile(
    r"""[A-Z]+(?:_[A-Z\d]+)+ | [~.]{0,2}/\S* | \S+://\S* | [\w/.-]*\.[a-z]{2,5}
      | [\d.,]+[-+x%][a-z-]* | v?\d+(?:\.\d+)+\w* | \w{2,4}-[a-z]{4,}
      | (?i:(?:hmac-)?(?:base|sha|md|argon|pbkdf|utf|oauth|aes|rsa|[hre]s|ed|x|uuid|s|v)
          [-v]?\d+(?:id|[di])?(?:-[a-z]+\d*)*) | \d{1,3}[a-zA-Z]{1,7} | (?:19|20)\d\d-\d\d-\d\d""",
    re.X,
)
_UNIT = re.compile(" (?:bit|byte|char|digit)")
_SECRET_NAME = re.compile(rf"{_NAME}\Z", re.I | re.X)
# Stands for a secret, or says something about one.
_PLACEHOLDER = re.compile(
    r"""\[REDACTED\]? | \$\{?[A-Z_]+\}? | \$?\{\{?[\w.]*\}{0,2} | %\w+% | <[\w -]+>? | [\W_]*
      | [a-z_.]+[(\[][a-z_]*[)\]]? | (?:process\.env|os\.environ|settings|self)\.\w+
      | (?i:true|false|null|none|yes|no|str|string|required|optional)""",
    re.X,
)
_WORD = re.compile(r"[^\W\d_]{1,15}(?:-[^\W\d_]{1,15})?")
_QUANTITY = re.compile(r"[$€~]?\d{1,3}(?:[.,]\d+)?%?")
_CLAUSE_END = re.compile(r"[ \t]{0,40}(?:[\r\n,;.)}，。]|\Z)")
_PIECE = re.compile(r"[!-~]+|[^!-~]+")

_Span = tuple[int, int]


def _whole_value(match: re.Match[str]) -> _Span | None:
    return None if _PLACEHOLDER.fullmatch(match["value"]) else match.span("value")


def _token(match: re.Match[str]) -> _Span | None:
    """Not a phrase such as "sk-learn-style-models"."""
    is_phrase = re.fullmatch(r"sk(?:[-./][a-z_]{2,16}){2,5}", match["value"])
    return None if is_phrase else match.span("value")


def _assigned_value(match: re.Match[str]) -> _Span | None:
    if match["quoted"]:
        return None if _PLACEHOLDER.fullmatch(match["quoted"]) else match.span("quoted")
    value, start = match["value"].rstrip(".)}\\"), match.start("value")
    if _PLACEHOLDER.fullmatch(value) or _is_prose(match, value):
        return None
    return start, start + len(value)


def _said_value(match: re.Match[str]) -> _Span | None:
    """Only its shape tells "the password is hunter2" from "the password is required"."""
    group = "quoted" if match["quoted"] else "value"
    value = match["quoted"] or match["value"].rstrip(".,;:)*")
    bare = value.rstrip("!?")
    if bare.isdecimal():  # Of a token or a key, a number is its size.
        has_unit = _UNIT.match(match.string, match.end())
        is_of_code = match["password"] or match[0].lower().startswith(("pin", "clave"))
        is_odd = bool(len(bare) >= 4 and is_of_code and not has_unit)
    else:
        is_odd = len(bare) >= 6 and bool(re.search(r"\d|\w[!@#$%^&*+=?]\w", bare))
    is_quoted = match["password"] and match["quote"] in ('"', "'")
    if not (is_odd or is_quoted) or _PLACEHOLDER.fullmatch(bare) or _TERM.fullmatch(bare):
        return None
    return None if REDACTED in value else (match.start(group), match.start(group) + len(value))


def _is_prose(match: re.Match[str], value: str) -> bool:
    """As in "Reset the password: open Settings" and "1 token = 4 characters"."""
    text, start, sign = match.string, match.start(), match["sign"]
    before = text[max(start - 8, 0) : start]
    if sign == "=" or before.endswith("_") or (match["password"] and "=" in sign):
        return False
    if _QUANTITY.fullmatch(value):
        return True
    if not _WORD.fullmatch(value):
        return False
    starts_line = not before.rpartition("\n")[2].strip(" \t-")
    ends_clause = _CLAUSE_END.match(text, match.start("value") + len(value))
    return not (ends_clause and (match["password"] or starts_line))


class _Rule(NamedTuple):
    cue: re.Pattern[str]
    """Found in the lower-cased text wherever the pattern is, and much quicker to look for."""
    pattern: str
    """Compiled at its first use: a hook would otherwise pay for them all."""
    flags: int
    secret: Callable[[re.Match[str]], _Span | None]


_RULES = [
    _Rule(re.compile(cue), pattern, re.X | flags, secret)
    for cue, pattern, flags, secret in (
        ("private key", _PRIVATE_KEY, re.A, _whole_value),
        (r"_|-|akia|asia|aiza|eyj|sg\.|ya29|hvs", _TOKEN, re.A, _token),
        ("bearer|authorization", _BEARER, re.A | re.I, _whole_value),
        ("://", _URL_CREDENTIALS, re.A, _whole_value),
        (
            r"(?:pass|pwd|token|secret|key|contraseña|密|令)\w{0,6}\W{0,44}[:=：]",
            _ASSIGNMENT,
            re.I,
            _assigned_value,
        ),
        ("pass|pwd|token|secret|key|contraseña|clave|pin|密|令", _SENTENCE, re.I, _said_value),
    )
]
_EAGER_RULES = [
    _Rule(re.compile(cue), pattern, re.X | flags, secret)
    for cue, pattern, flags, secret in (
        ("-p|-u|hooks", _IN_A_COMMAND, re.A, _whole_value),
        ("pass|pwd|token|secret|key|contraseña|clave|密|口令", _BARE, re.I, _said_value),
        (r"[a-z\d+]{20}", _RANDOM, re.A, _whole_value),
    )
]


def looks_secret(text: str) -> bool:
    return any(any(_spans(rule, text)) for rule in _rules_for(text))


def secrets_in(text: str, *, eagerly: bool = False) -> list[str]:
    rules = _rules_for(text, eagerly)
    return [text[start:stop] for rule in rules for start, stop in _spans(rule, text)]


def redact(text: str, *, eagerly: bool = False) -> tuple[str, int]:
    """The text with each secret replaced, and how many there were."""
    count = 0
    for rule in _rules_for(text, eagerly):
        kept, position = [], 0
        for start, stop in _spans(rule, text):
            kept.append(text[position:start])
            position = stop
        text, count = REDACTED.join([*kept, text[position:]]), count + len(kept)
    return text, count


def redact_json(value: Any, name: str = "") -> tuple[Any, int]:
    """The same for every text in a JSON value, keys included. `name` is the value's own key."""
    if _SECRET_NAME.search(name) and (isinstance(value, str) or _is_pin(value)):
        return (value, 0) if _PLACEHOLDER.fullmatch(str(value)) else (REDACTED, 1)
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list):
        items = [redact_json(item) for item in value]
        return [item for item, _ in items], sum(count for _, count in items)
    if not isinstance(value, dict):
        return value, 0
    members: dict[str, Any] = {}
    total = 0
    for key, member in value.items():
        safe_key, in_key = redact(key)
        if in_key and (safe_key in members or safe_key in value):
            safe_key += f" {len(members)}"
        members[safe_key], in_member = redact_json(member, key)
        total += in_key + in_member
    return members, total


def unredact(incoming: Any, local: Any, name: str = "") -> Any:
    """`incoming`, with the local text wherever it holds just the redacted form of that."""
    if REDACTED not in str(incoming):
        return incoming
    if _is_redacted_form(incoming, redact_json(local, name)[0]):
        return local
    if isinstance(incoming, dict) and isinstance(local, dict):
        return {key: unredact(value, local.get(key), key) for key, value in incoming.items()}
    if isinstance(incoming, list) and isinstance(local, list):
        originals: dict[str, list[Any]] = {}
        for item in local:
            originals.setdefault(_identity(redact_json(item)[0]), []).append(item)
        return [
            unredact(item, found.pop(0)) if (found := originals.get(_identity(item))) else item
            for item in incoming
        ]
    return incoming


def differ_by_redaction(one: Any, other: Any) -> bool:
    """Whether they are the same but for what one has had redacted, by any program's rules."""
    if isinstance(one, str) and isinstance(other, str):
        return one == other or masks(one, other) or masks(other, one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(differ_by_redaction, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(
            differ_by_redaction(one[k], other[k]) for k in one
        )
    return bool(one == other)


def masks(redacted: str, text: str) -> bool:
    """Whether it is that text, with any parts of it redacted."""
    if REDACTED not in redacted:
        return False
    first, *middle, last = redacted.split(REDACTED)
    position = len(first)
    for piece in middle:
        if (position := text.find(piece, position + 1)) < 0:
            return False
        position += len(piece)
    return text.startswith(first) and text.endswith(last) and position < len(text) - len(last)


def _is_pin(value: Any) -> bool:
    return isinstance(value, int) and value >= 1000


def _identity(item: Any) -> str:
    """What an item of a list is recognised by, wherever it has moved to."""
    if isinstance(item, dict):
        return str(item.get("id") or sorted(item.items()))
    return str([REDACTED if REDACTED in piece else piece for piece in _PIECE.findall(str(item))])


def _is_redacted_form(incoming: Any, redacted: Any) -> bool:
    """UASEK redacts more around a secret than we do, such as the whole of a URL."""
    if not isinstance(incoming, str) or not isinstance(redacted, str):
        return bool(incoming == redacted)
    theirs, ours = _PIECE.findall(incoming), _PIECE.findall(redacted)
    return len(theirs) == len(ours) and all(
        their == our
        or (
            REDACTED in our and their.endswith(REDACTED) and our.startswith(their[: -len(REDACTED)])
        )
        for their, our in zip(theirs, ours, strict=True)
    )


def _rules_for(text: str, eagerly: bool = False) -> list[_Rule]:
    lowered = text.lower()
    return [rule for rule in _RULES + _EAGER_RULES * eagerly if rule.cue.search(lowered)]


def _spans(rule: _Rule, text: str) -> Iterator[_Span]:
    return filter(None, map(rule.secret, re.finditer(rule.pattern, text, rule.flags)))
