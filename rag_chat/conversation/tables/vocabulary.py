"""The words with which people ask about tables."""

from rag_chat.core.text import stems

CONTAINER = (
    r"(?:in|on|from|according to|of) (?:the|this|my|our|that) (?:[\w-]+ ){0,2}?"
    r"(?:table|(?:spread)?sheet|workbook|file|csv|chart|list|report|analysis)|[\w-]+\.(?:csv|tsv|xlsx?|ods|json)"
)
FILLER = r"(?:the )?names? of(?= the)|this (?!year|quarter|month|week)\w+(?:['’]s)?"  # "this season" is the table's own
PLACES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
HIGHEST = "most|more|highest|higher|largest|larger|biggest|greatest|maximum|max|longest|tallest|heaviest|dearest"
LOWEST = "least|less|fewest|fewer|lowest|lower|smallest|smaller|minimum|min|shortest|lightest|cheapest|cheaper|youngest"
FUNCTIONS = {
    "share": r"what (?:percent(?:age)?|share|proportion|fraction)(?= of)",
    "difference": r"difference|how (?:many|much) (?:more|less|fewer)",
    "avg": r"(?:on )?average|mean|avg",
    "median": r"median",
    "distinct": r"different|distinct|unique",
    "count": r"how many|how often|number of|count",
    "sum": r"(?:in )?total|sum|add(?:ed)? up|combined|altogether|between them|together|overall|in all",
}
ORDERS = {
    "highest": rf"most (?:common|frequent|popular|often)\w*|(?:{HIGHEST})(?! recent)|oldest|top(?! of)",
    "lowest": rf"least (?:common|frequent|popular|often)\w*|{LOWEST}|bottom",
    "first": r"first|earliest",
    "last": r"last|latest|newest|most recent",
    "after": r"(?:next |right |directly |immediately )?(?:after|below)",
    "before": r"(?:right |directly |immediately )?(?:before|above|previous to)",
}
SUPERLATIVE = rf"{ORDERS['highest']}|{ORDERS['lowest']}|latest|earliest|newest"

# Words that choose no rows. Any other word must be found in the table, or "late orders" would count them all.
NEUTRAL = frozenset(stems(
    "list show give tell name find get got come came there only just exactly value amount figure data listed appear "
    "mention record include each every per across many much made make take took place "
    "belong use time next up one either both among out column field during within throughout under overall whole"
))  # fmt: skip
ROW_NOUNS = frozenset(stems("rows lines entries records items times people results transactions"))
# Verbs that are neutral beside a figure ("won 5 medals"), and would choose rows without one ("games won").
OF_FIGURES = frozenset(stems(
    "win won score earn receive sell sold buy bought spend spent pay paid hold held reach run ran generate "
    "bring brought charge cost order year old"
))  # fmt: skip
# What a question may call a column of figures, and the words of its header.
SYNONYMS = tuple((stems(said), stems(header)) for said, header in (
    ("sales revenue turnover income earn money", "sales revenue turnover income amount total"),
    ("spend spent spending pay paid cost expensive cheapest cheaper dearest price", "amount cost price fee total"),
    ("units sell sold buy bought", "quantity qty units"),
    ("earn pay paid wage", "salary wage pay"),
    ("old oldest older youngest younger", "age"),
    ("tall tallest taller", "height"),
    ("heavy heaviest lightest", "weight mass"),
    ("long longest longer shortest shorter", "length duration distance"),
))  # fmt: skip
# Figures that make no sense added up, so that "the highest" is one row's.
NOT_ADDITIVE = frozenset(stems("price rate age height weight rating score rank position time percent average salary"))
