"""Turns of phrase, in English, Spanish and Chinese, that hint at what a sentence does."""

import re


def _any_of(words: str, chinese: str) -> re.Pattern[str]:
    """For lower-case text. Each of `words` is a pattern, with `_` for a space."""
    alternatives = "|".join(word.replace("_", " ") for word in words.split())
    return re.compile(rf"\b(?:{alternatives})\b|{'|'.join(chinese.split())}")


_CHANGE = _any_of(
    """switch(?:ed|ing) mov(?:ed|ing) migrat(?:ed|ing) replac(?:ed|ing) changed swapped dropped
    ditched adopted ported rewrote rewritten renamed relocated (?:up|down)graded transitioned
    converted pushed postponed rescheduled stopped quit gave_up went_(?:with|back|over) no_longer
    any_?more instead now nowadays these_days going_forward fixed
    t(?:ook|ak(?:es|en|ing))_over handed_over removed deleted retired deprecated reverted bumped
    lowered from_now_on
    cambi\\w+ migr[aeéó]\\w* mud[aeéó]\\w* (?:reemplaz|sustitu|adopt[aó]|abandon[aó])\\w* movido
    pas(?:amos|ado|é|ó)_al? dej(?:amos|ado|é|ó) ahora ya_no en_(?:lugar|vez)_de
    (?:arregl|corregi|solucion)[ad]\\w* elimin(?:ad[oa]s?|amos|ó) a_partir_de""",
    "改 换 迁 搬 现在 如今 不再 不用 弃用 转[到用向] 跳槽 升级 推迟"
    " 修[复好] 接[手管] 移交 下线 废弃",
)
_PAST = _any_of(
    """(?<!is_)(?<!are_)(?<!be_)\\w{2,}[^e\\W]ed was were had did went got took made ran won lost
    met saw came gave found broke built sent wrote bought began felt told said yesterday ago
    last_(?:night|week|weekend|month|year) \\w{2,}(?:ó|aron|ieron) fue fui fueron estuvo hubo tuvo
    hizo ayer""",
    "了 昨天 上周 上个月 去年 失败 成功",
)
_DENIAL = _any_of(
    """not no never cannot \\w+n['’]t without none nobody forbidden
    nunca jamás sin ning[uú]n\\w* nadie prohibid\\w+""",
    "不 没 无 未 禁 别",
)
_FIGURE = _any_of(
    """zero one two three four five six seven eight nine ten eleven twelve \\w{3,5}teen twenty
    thirty forty fifty sixty seventy eighty ninety hundred thousand twice once noon midnight
    [ap]\\.?m o'clock
    (?:mon|tues|wednes|thurs|fri|satur|sun)days? january february march april may june july august
    september october november december hourly daily weekly monthly quarterly yearly
    cero uno dos tres cuatro cinco seis siete ocho nueve diez doce quince veinte treinta cien mil
    mediodía medianoche lunes martes miércoles jueves viernes sábados? domingos? enero febrero marzo
    abril mayo junio julio agosto septiembre octubre noviembre diciembre""",
    r"[\d零一二两三四五六七八九十百千]",
)
_FIGURES = re.compile(r"0(?:[ :.,-]?0)*")
_UNIT = re.compile(
    r"(?<=0) ?(?:(?:ms|s|(?:milli)?sec(?:ond)?s?|min(?:ut[eo])?s?|h|hours?|days?|weeks?|months?"
    r"|years?|segundos?|horas?|días?|semanas?|mes(?:es)?|años?|[kmgt]i?b)(?![a-z])"
    r"|毫?秒钟?|分钟|个?小时|天|周|个月|年)"
)
_NOW = re.compile(
    r"\b(?:from now on|going forward|now(?:adays)?|(?:a partir de )?ahora)\b,? ?|现在|如今",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"(?:It|Its|He|His|She|Her|They|Their|Su|Sus|Él|Ella)\b|[她他它其]")


def tells_of_change(text: str) -> bool:
    return bool(_CHANGE.search(text.lower()))


def differ_in_figures(one: str, other: str) -> bool:
    """Whether only numbers, amounts, times or dates set them apart, in digits or in words."""
    texts = (_FIGURE.sub("0", _CHANGE.sub("", text.lower())) for text in (one, other))
    shapes = {_FIGURES.sub("0", _UNIT.sub("", text)).strip(" .,。") for text in texts}
    return len(shapes) == 1


def without_now(text: str) -> str:
    return _NOW.sub("", text)


def has_figure(text: str) -> bool:
    return bool(_FIGURE.search(text.lower()))


def tells_of_the_past(text: str) -> bool:
    return bool(_PAST.search(text.lower()))


def denies(text: str) -> bool:
    return bool(_DENIAL.search(text.lower()))


def opens_with_pronoun(text: str) -> bool:
    return bool(_PRONOUN.match(text))
