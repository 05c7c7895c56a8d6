"""The Oniguruma pattern that finds words in raw text, in the style of the 1 Billion Word corpus."""

# The backend also runs the pattern on pre-split words. Appended, this noncharacter keeps one whole.
WHOLE_WORD_MARK = "\ufdd0"

ABBREVIATIONS = (
    "Mr Mrs Ms Messrs Mme Mlle Dr Drs Prof Rev Hon St Mt Ft Jr Sr Gov Sen Sens Rep Reps Pres Supt "
    "Gen Col Maj Capt Lt Sgt Cpl Pvt Adm Brig Cmdr Insp Inc Corp Co Ltd Bros vs v "
    "Jan Feb Aug Sept Oct Nov Dec"
)

_START = r"[\p{L}\p{N}]"
_INSIDE = r"[\p{L}\p{M}\p{N}\x{AD}\x{200C}\x{200D}]"  # with the soft hyphen and the joiners
_VISIBLE = rf"[^\s{WHOLE_WORD_MARK}]"
_CLITIC = rf"(?i:n['’]t|['’](?:s|re|ve|ll|d|m))(?!{_INSIDE})"
_LINK = "|".join(
    [
        rf"[-.'’](?={_START})",  # state-of-the-art, 3.14, O'Brien
        r"(?<=\p{N}),(?=\p{N})",  # 1,000
        r"(?<=\.\p{L}|\.\p{Lu}\p{Ll})\.(?!\.)",  # the last period of U.S. and B.Sc.
    ]
)
_WORD_PART = rf"[{_INSIDE}&&[^nN]]++|(?!{_CLITIC})(?:[nN]|{_LINK})"
_MANY = "{0,100000}"  # then a new word begins: the engine aborts on a match with millions of parts
_SIGN = r"(?<!\S)[-.](?=\p{N})"  # -5, .5
_EMOJI_PART = rf"[\p{{M}}\x{{1F3FB}}-\x{{1F3FF}}\x{{E0020}}-\x{{E007F}}]|\x{{200D}}{_VISIBLE}?"

WORD_PATTERN = "|".join(
    [
        rf"\A[^{WHOLE_WORD_MARK}]++(?={WHOLE_WORD_MARK}\z)|\A{WHOLE_WORD_MARK}\z",
        _CLITIC,
        rf"(?:{ABBREVIATIONS.replace(' ', '|')})\.(?![-.\p{{L}}\p{{N}}])",
        r"(?:No|Nos|Art|pp)\.(?=\s+\p{N})",
        r"\p{Lu}\.(?=\s+\S)",  # an initial
        rf"(?:{_START}|{_SIGN})(?>{_WORD_PART}){_MANY}",
        r"\.{2,}|-{2,}|``|''",
        r"[\x{1F1E6}-\x{1F1FF}]{2}",  # a flag
        rf"{_VISIBLE}(?>{_EMOJI_PART}){_MANY}",  # any other sign, with what modifies it
    ]
)
