"""A post's language as a two-letter code, where its file's word for it can be believed."""

import polars as pl

_SPELLINGS = {
    "en": "english eng",
    "de": "german deutsch deu ger",
    "es": "spanish español spa",
    "fr": "french français fra fre",
    "it": "italian italiano ita",
    "pt": "portuguese português por",
    "nl": "dutch nederlands nld dut",
    "sv": "swedish swe",
    "pl": "polish pol",
    "tr": "turkish tur",
    "ru": "russian rus",
    "ar": "arabic ara",
    "hi": "hindi hin",
    "id": "indonesian ind",
    "ja": "japanese jpn",
    "ko": "korean kor",
    "zh": "chinese zho chi",
    "und": "undetermined undefined unknown none null nan n",
}
_CODES = {name: code for code, names in _SPELLINGS.items() for name in names.split()}
# Twitter's codes for posts that have no language, and English.
_BELIEVED = r"^(en|und|zxx|art|q[a-z]{2})$"
SHORT_WORDS = 6
# Common words, and traders' words, of the other languages that are written in plain letters.
_FOREIGN_WORDS = """
    aber aktie aktien auch auf das der ein eine gut heute ich ist kaufen mit nicht sehr steigt und
    acciones baja bien compra comprar con de del el en es esta hoy la las los mas muy para por que
    se sube una vender avec dans des du est je le les pas pour sur tres une che di il molto oggi
    sono bom com da em hoje muito nao uma een het niet vandaag och att bir bu ve ini saham yang
""".split()  # noqa: SIM905


def read_languages(tags: pl.Series, texts: pl.Series) -> pl.Series:
    """`English`, `eng` and `en-GB` are `en`.

    A detector has too little to go on in a short post, and calls `Broker downgrades $ACME` German.
    Such a post is `und`, for undetermined, unless a letter or a word in it is foreign.
    """
    distinct = tags.drop_nulls().unique()
    words = distinct.str.normalize("NFKC").str.to_lowercase().str.extract(r"\p{L}+", 0)
    codes = tags.replace_strict(
        distinct, words.replace(_CODES), default=None, return_dtype=pl.String
    )
    foreign = (~codes.str.contains(_BELIEVED)).arg_true()
    if foreign.is_empty():
        return codes
    body = pl.first().str.replace_all(r"https?:\S*|[$@#]\w+", " ").str.to_lowercase()
    said = body.str.extract_all(r"\p{L}+")
    is_foreign = pl.element().str.contains("[^a-z]") | pl.element().is_in(_FOREIGN_WORDS)
    is_doubtful = (said.list.len() <= SHORT_WORDS) & ~said.list.eval(is_foreign).list.any()
    doubtful = texts[foreign].to_frame().select(is_doubtful).to_series()
    return codes.scatter(foreign.filter(doubtful), "und")
