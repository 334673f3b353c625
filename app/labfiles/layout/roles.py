"""What a column is for, going by its title."""

import re
from enum import StrEnum

from app.labfiles.parse.names import tidy
from app.labfiles.parse.units import split_unit
from app.times import MINUTE


class Role(StrEnum):
    TIME = "time"
    ZONE = "timezone"
    ANALYTE = "analyte"
    VALUE = "value"
    UNIT = "unit"
    QUALIFIER = "qualifier"
    QUALITY = "quality"
    VALID = "valid"  # yes or no
    STATUS = "status"  # a quality or a qualifier where it says so, but often a step in the lab's workflow
    SAMPLE_ID = "sample ID"
    SAMPLE = "sample"  # an ID in some exports, a sampling point in others
    POINT = "sampling point"
    NOTE = "note"  # never a measurement, even if it is a number


_NUMBER = "(id|no|nr|num|number|code|ref)"
# Whole titles, without case, spaces or punctuation. Where several columns have a role, an earlier spelling wins.
_TITLES = {
    Role.ZONE: "timezone|tz|utcoffset|zeitzone|时区",
    Role.ANALYTE: (
        "variable(name)?|analyte?(name|code)?|component(name)?|determinand|constituent|element|oxide|compound"
        "|param(eter)?(name|code)?|tag(name|id|path)?|signal|sensor|metric|property|characteristic(name)?|assay"
        "|test(name)?|analysis|item(name)?|name|merkmal|komponente|(分析|检测|检验|化验)?项目|成分|组分|指标|位号"
    ),
    Role.VALUE: (
        "value|result(value)?|(numeric|float|final|reported|measured)(value|result)|val|reading|measurement"
        "|concentration|(mess)?wert|ergebnis|valeur|valor|(分析|检测|检验|化验)?结果|数?值|含量"
    ),
    Role.UNIT: "(result|eng|engineering)?units?|uom|unitofmeasure|einheit|unité|unidad|单位",
    Role.QUALIFIER: "(result)?qualifier|prefix|modifier|censored",
    Role.QUALITY: "(data|opc)?quality(code|flag)?|dataintegrity|qualität|质量码",
    Role.VALID: "(is)?valid|gültig",
    Role.STATUS: "(result|sample)?(status|flags?)|状态",
    Role.SAMPLE_ID: f"(sample|lab|lims|specimen|proben?){_NUMBER}|rep(licate)?{_NUMBER}?|probennummer|(样品|试样)编?号",
    Role.SAMPLE: "sample(name|description)?|probe|样品(名称)?",
    Role.POINT: (
        "(sampl(e|ing))?(point|location|site|station)(id|name|code)?|stream|(sample|qc)?type|material"
        "|(probenahme|mess)stelle|[取采]样(点|地点)|样品类型"
    ),
    Role.NOTE: (
        f"|{_NUMBER}|index|row|line|record|unnamed[0-9]+|(batch|lot|job|order|operator|row|record|serial){_NUMBER}?"
        "|shift|year|month|week|day|analyst|comments?|remarks?|notes?|序号|班次|备注"
    ),
}
_ROLES = {role: re.compile(pattern) for role, pattern in _TITLES.items()}
_TIME = re.compile(
    r"(?<![a-z])(date|time|stamp|epoch|unix|sampled|collected|datum|fecha|hora|heure)|^(ts?|dt|when|hour|utc)$"
    r"|(date|time|stamp|zeit|zeitpunkt|zeitstempel)$|时间|日期"
)
_SAMPLED = re.compile(r"sampl|collect|taken|probe|[取采]样")
_REPORTED = re.compile(
    r"report|receiv|analy[sz]|approv|authori|releas|enter|creat|updat|modif|print|export|complet|result|log(ged|in)"
    r"|due|eingang|报告|分析|录入|审核"
)
_UTC = re.compile(
    r"(?:(?<![a-z])|(?<=time|date|tamp))(?:utc|gmt)(?=time|date|[^a-z]|$)"
    r"(?: ?([+-]) ?(\d\d?(?:\.(?:5|75))?)(?:[:.]?([0-5]\d))?(?!\d))?"
)
_ZONE_NAME = re.compile(r"[(\[]([A-Z]{2,3}T|MES?Z|MSK)[)\]]")
_SHIFT_OR_LINE = re.compile("shift|line|班次")
_WHO_OR_HOW = re.compile("technician|chemist|user|prüfer|instrument|method|device|by$")
_OF_VARIABLE = re.compile(r"(.+?)[\s_.:(\[-]+(quality|status|flag|qualifier|units?)[)\]]?", re.IGNORECASE)

SUMMARY_ROW = (  # of a row that holds statistics or limits, not a sample
    r"(?i)^\s*(?:#|(?:\w+ )?(?:mean|average|avg|median|min(?:imum)?|max(?:imum)?|(?:sub)?totals?|sum|count|rows|records"
    r"|std|stdev|stddev|sd|rsd|lo[dqr]|mdl|limits?|spec|[ul][sc]l|target|page|mittelwert|summe)\b|平均|合计|最[大小])"
)


def role_of(title: str) -> Role | None:
    bare = _bare(title)
    for role, pattern in _ROLES.items():
        if pattern.fullmatch(bare):
            return role
    return Role.TIME if _TIME.search(tidy(title).casefold()) else None


def title_rank(title: str, role: Role) -> int:
    """How early among the role's spellings this title is."""
    spellings = re.split(r"\|(?![^(]*\))", _TITLES[role])
    return next(index for index, spelling in enumerate(spellings) if re.fullmatch(spelling, _bare(title)))


def nearness_to_sampling(title: str) -> int:
    """2 for `Sampled at`, 0 for `Reported at`, and 1 where the title does not say."""
    title = title.casefold()
    return 0 if _REPORTED.search(title) else 2 if _SAMPLED.search(title) else 1


def companion_of(title: str) -> tuple[str, Role] | None:
    """Split a title such as `CaO quality` into the variable and the role."""
    found = _OF_VARIABLE.fullmatch(title.strip()[:300])
    return (found[1], Role(found[2].lower().replace("units", "unit").replace("flag", "status"))) if found else None


def offset_in(title: str) -> int | None:
    """The milliseconds ahead of UTC that a title such as `Time (UTC+8)` states."""
    found = _UTC.search(re.sub("[−–]", "-", tidy(title).casefold()))
    if found is None:
        return None
    sign, hours, minutes = found.groups("0")
    return round(float(hours) * 60 + int(minutes)) * (-MINUTE if sign == "-" else MINUTE)


def zone_name_in(title: str) -> str | None:
    """The abbreviation in a title such as `Time (EST)`."""
    found = _ZONE_NAME.search(title)
    return found[1] if found else None


def may_part_samples(title: str, is_text: bool) -> bool:
    """Whether rows that differ in such a column may be different samples, however alike their times."""
    bare = _bare(title)
    return bool(_SHIFT_OR_LINE.fullmatch(bare) or (is_text and not role_of(title) and not _WHO_OR_HOW.search(bare)))


def _bare(title: str) -> str:
    return re.sub(r"[\W_]", "", tidy(split_unit(title)[0]).replace("#", "no")).casefold()
