"""Questions that name some days and no subject: "what did we work on yesterday?"."""

import re
from datetime import date

from uasek_vec.text.time_phrases import without_periods

_ASKING = """what tell show give list remind summary summarize summarise recap anything everything
changes progress activity notes memories que cual cuales resumen resume resumeme dame dime cuentame
recuerdame muestrame cambios avances novedades notas"""
_ASKING_IN_CHINESE = "什么 啥 哪些 进展 改动 变化 变更 记录 笔记 总结 回顾 汇总"
_NO_SUBJECT = """a s did do done doing we i you have has had was were been got get there is are that
the of on in for from since during over about up to until through between and with me us my our all
any else again please can could work works worked working happen happened happening going went
change changed new accomplish accomplished achieve achieved finish finished complete completed ship
shipped saved save things stuff project here morning afternoon evening night
hicimos hice hiciste hizo hecho haciendo hemos he has ha han se paso pasado pasando ocurrio ocurrido
sucedio trabajamos trabaje trabajaste trabajado trabajando trabajo estuvimos estuve estabamos estaba
hubo cambio cambiamos avanzamos lo el la las los un de del al en desde hasta entre y durante por
favor todo algo cosas proyecto manana tarde noche"""
_NO_SUBJECT_IN_CHINESE = """我们 咱们 我 你 都 主要 一共 在 做 干 忙 搞 弄 发生 完成 有 了 过 些
事情 事儿 事 工作 任务 改 内容 项目 的 一下 请 帮 给 告诉 上午 下午 早上 晚上 以来 至今 自从 从
到 至 呢 吗 啊 来着"""


def _any_of(words: str, chinese: str) -> str:
    return rf"(?<![a-z\d])(?:{'|'.join(words.split())})(?![a-z\d])|{'|'.join(chinese.split())}"


_ASKS = re.compile(_any_of(_ASKING, _ASKING_IN_CHINESE))
_FILLER = re.compile(rf"{_ASKS.pattern}|{_any_of(_NO_SUBJECT, _NO_SUBJECT_IN_CHINESE)}|\W")
_ACRONYM = re.compile(r"\b[A-Z]{2,}\b")


def is_only_about_days(text: str, today: date) -> bool:
    """Not "That is all for today", which asks nothing; nor "What happened in LA today?"."""
    rest = without_periods(text, today)
    if _FILLER.sub("", rest) or (_ACRONYM.search(text) and not text.isupper()):
        return False
    is_bare = not re.search(r"\w", rest)
    return is_bare or bool(_ASKS.search(rest)) or text.rstrip().endswith(("?", "？"))
