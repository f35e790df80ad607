"""The stated limits of what is read. Each is well above what real exports need."""

MIB = 1 << 20

TEXT_CHARACTERS = 100_000
LINE_BYTES = 32 * MIB
LINE_TOO_LONG = f"the line is over the limit of {LINE_BYTES // MIB} MiB"
# One object of a JSON document. The items of a top-level array count one by one.
JSON_OBJECT_BYTES = 256 * MIB
ARCHIVE_DEPTH = 4
UNPACKED_BYTES = 1024 * MIB
UNPACKED_RATIO = 200


def unpacked_bytes(packed_bytes: int) -> int:
    """How large a packed file may become."""
    return max(UNPACKED_BYTES, UNPACKED_RATIO * packed_bytes)


def too_large(limit: int) -> str:
    return (
        f"It unpacks to more than the limit of {limit // MIB:,} MiB. "
        "If it is sound, unpack it yourself and ingest the result."
    )
