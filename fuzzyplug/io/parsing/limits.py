"""Input size limits, which bound the time and memory spent on a file."""

from fuzzyplug.errors import DataError

MAX_LINE_LENGTH = 16_000_000
MAX_LINE_COUNT = 2_000_000
MAX_LONG_LINE_COUNT = 50_000_000  # for a long table, which has one row per value
MAX_COLUMN_COUNT = 1_000_000
MAX_VALUE_COUNT = 750_000_000
MAX_TEXT_CELL_COUNT = 50_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
# For a download, or for all files of a directory or archive together.
MAX_DECOMPRESSED_BYTES = 64_000_000_000
MAX_FILE_COUNT = 500_000
# A per-sample file and an R file are loaded into memory. The R limit fits MAX_VALUE_COUNT floats.
MAX_SAMPLE_FILE_BYTES = 500_000_000
MAX_R_FILE_BYTES = 8_000_000_000
# MAX_COMPRESSION_RATIO applies only to files that decompress to more than MAX_UNCHECKED_BYTES.
MAX_UNCHECKED_BYTES = 32_000_000
MAX_COMPRESSION_RATIO = 200


def check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise DataError(
            f"it has more than {limit:,} {unit}, which is the limit. Check that it is the correct "
            "file, or keep only the samples and genes that you need."
        )


def check_compression_ratio(decompressed_bytes: int, compressed_bytes: int) -> None:
    if decompressed_bytes > max(MAX_UNCHECKED_BYTES, MAX_COMPRESSION_RATIO * compressed_bytes):
        raise DataError(
            f"it decompresses to more than {MAX_COMPRESSION_RATIO} times its size, the limit. "
            "If it is a valid table, decompress it first."
        )
