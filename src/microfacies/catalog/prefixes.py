"""Take a file's name apart, into the starts of it that could name a specimen."""

import re
from dataclasses import dataclass

from microfacies.catalog.files import strip_suffix
from microfacies.catalog.specimen import spelling_key

_TOKEN = re.compile(
    r"""(?P<date>(?<!\d)(?:(?:19|20)?\d\d([-_.]?)(?:0[1-9]|1[0-2])\2[0-3]\d
                          |[0-3]\d([-_.])[0-3]\d\3(?:19|20)\d\d)(?!\d))
      | (?P<optics>(?:(?:[0-6][.,]\d\d?|\d{1,3})x|(?<![^\W_])x(?:2[.,]5|[45]|[1-6]00?)
                   |(?<![^\W\d_])(?:ppl?|xpl?|cpl|xn))(?![^\W_]))
      | (?P<number>\d+)
      | (?P<word>[^\W\d_]+)""",
    re.VERBOSE,
)
_SPECIMEN_WORDS = frozenset(
    {"sample", "specimen", "plug", "section", "slide", "ts", "amostra", "lamina", "muestra"}
)
_FIELD_WORDS = frozenset({"field", "fov", "view", "tile", "img", "image", "photo", "pic", "dsc"})
Token = tuple[str, str]


@dataclass(frozen=True)
class Prefix:
    text: str
    #: Whether the name also tells which field of the specimen this is.
    suffixed: bool
    #: Whether the name itself suggests that the prefix ends in a specimen number.
    evident: bool = False
    #: Whether a word such as "sample" says so.
    worded: bool = False


def normalise_name(name: str) -> str:
    """`name` in one spelling, without magnification or light: "TS-03_10x" gives "ts 3"."""
    return _join_tokens(_tokenise(name))


def list_prefixes(path: str) -> list[Prefix]:
    """The candidates for a relative path's stem, likeliest first."""
    *folders, name = strip_suffix(path).split("/")
    if folders and not any(kind == "number" for kind, _ in _tokenise(name)):
        name = f"{folders[-1]} {name}"  # As in P3_40um/recon.
    tokens = _tokenise(name)
    has_optics = any(kind == "optics" for kind, _ in _tokenise(path))
    ends = [at for at, (kind, _) in enumerate(tokens) if kind in ("number", "date")]
    named = [at for at in ends if at and _names_a_specimen(tokens[at - 1])]
    worded = next((at for at in named if tokens[at - 1][1] in _SPECIMEN_WORDS), None)

    def prefix(start: int, end: int) -> Prefix:
        after = tokens[end + 1][0] if end + 1 < len(tokens) else None
        is_well = bool(end) and tokens[end - 1][1] in ("well", "w")
        evident = tokens[end][0] == "number" and after == "optics" and not is_well
        text = _join_tokens(tokens[start : end + 1])
        return Prefix(text, bool(after) or has_optics, evident or end == worded, end == worded)

    # A specimen may be photographed on two days, or as "overview" and "detail".
    start = 0
    if worded is not None and worded == ends[0]:
        start = worded - 1
    elif named and tokens[ends[0]][0] == "date" and named[0] > ends[0]:
        start = ends[0] + 1
    first = worded or start
    from_start = [prefix(start, end) for end in ends if end >= first]
    # Last come those that skip a camera's counter or a time, as in 009_A13_ppl.
    return from_start + [prefix(end - 1, end) for end in named if end - 1 > start]


def _names_a_specimen(token: Token) -> bool:
    return token[0] == "word" and token[1] not in _FIELD_WORDS


def _tokenise(name: str) -> list[Token]:
    return [(str(match.lastgroup), match[0]) for match in _TOKEN.finditer(spelling_key(name))]


def _join_tokens(tokens: list[Token]) -> str:
    return " ".join(
        text.lstrip("0") or "0" if kind == "number" else text
        for kind, text in tokens
        if kind != "optics"
    )
