"""Whether lines that are not UTF-8 are Windows-1252, as which almost any bytes can be read."""

import re
from collections.abc import Sequence

# The encodings that pass for Windows-1252 most often. A file in one of them needs `--encoding`.
_RIVALS = ("mac_roman", "cp1250", "cp1251", "gb18030")
# charset-normalizer's measure of disorder: what sound text reaches, and how many times a rival's.
_USUAL_CHAOS, _RIVAL_TIMES = 0.08, 3
# Ids, times and JSON keys would thin that measure out, so only these stretches count.
_STRETCH = re.compile(r"[ -~]{0,16}[^\0-\x7f](?:[ -~]{0,16}[^\0-\x7f])*[ -~]{0,16}")
_SHOWN_CHARACTERS, _JUDGED_BYTES = 60, 1 << 14


def reread(line: str) -> str:
    """A line that was read as UTF-8, as Windows-1252. Its five unused bytes stay surrogates."""
    return line.encode(errors="surrogateescape").decode("cp1252", "surrogateescape")


def is_real_utf8(valid_utf8: str) -> bool:
    """A Windows-1252 line can be valid UTF-8 by chance. Real UTF-8 is garbled when it is reread."""
    from ftfy.badness import is_bad

    return is_bad(reread(valid_utf8))


def example(not_utf8: Sequence[str], valid_utf8: Sequence[str]) -> str | None:
    """Some words of a file as Windows-1252, if it is in that, from its lines outside ASCII."""
    from charset_normalizer import from_bytes

    by_chance = [line for line in valid_utf8 if not is_real_utf8(line)]
    if len(valid_utf8) - len(by_chance) >= len(not_utf8):
        return None
    stretches = [
        each for line in (*not_utf8, *by_chance) for each in _STRETCH.findall(reread(line))
    ]
    stretches = [each for each in stretches if not re.search("[\udc80-\udcff]", each)]
    if not (sample := "\n".join(stretches).encode("cp1252")[:_JUDGED_BYTES]):
        return None
    readings = from_bytes(
        sample,
        cp_isolation=["cp1252", *_RIVALS],
        steps=1,
        chunk_size=len(sample),
        threshold=10,
        preemptive_behaviour=False,
        enable_fallback=False,
    )
    for reading in readings:
        most = _USUAL_CHAOS + _RIVAL_TIMES * min(other.chaos for other in readings)
        if "cp1252" in reading.could_be_from_charset and reading.chaos <= most:
            return stretches[0][:_SHOWN_CHARACTERS]
    return None
