"""Questions that name some days and no subject: "what did we work on yesterday?"."""

import re
from datetime import date

from uasek_vec.text.time_phrases import without_periods

_NO_SUBJECT = """a what s did do done doing we i you have has had was were been got get there is are
that the of on in for from since during over about up to with me us my our all any anything
everything else again please can could tell show give list remind summary summarize summarise recap
work works worked working happen happened happening go going went change changed changes new
progress activity accomplish accomplished achieve achieved finish finished complete completed ship
shipped notes memories saved save things stuff project here morning afternoon evening night
que cual cuales hicimos hice hiciste hizo hecho haciendo hemos he has ha han se paso pasado pasando
ocurrio ocurrido sucedio trabajamos trabaje trabajaste trabajado trabajando trabajo estuvimos estuve
estabamos estaba hubo cambio cambios cambiamos avanzamos avances novedades resumen resume resumeme
dame dime cuentame recuerdame muestrame lo el la las los un de del en desde durante por favor todo
algo cosas notas proyecto manana tarde noche"""
_NO_SUBJECT_IN_CHINESE = """我们 咱们 我 你 都 主要 一共 在 做 干 忙 搞 弄 发生 完成 有 了 过 些
什么 啥 哪些 事情 事儿 事 工作 任务 进展 改动 变化 变更 改 内容 记录 笔记 项目 的 总结 回顾 汇总
一下 请 帮 给 告诉 上午 下午 早上 晚上 以来 呢 吗 啊 来着"""
_FILLER = re.compile(
    rf"(?<![a-z\d])(?:{'|'.join(_NO_SUBJECT.split())})(?![a-z\d])"
    rf"|{'|'.join(_NO_SUBJECT_IN_CHINESE.split())}|\W"
)


def is_only_about_days(text: str, today: date) -> bool:
    return not _FILLER.sub("", without_periods(text, today))
