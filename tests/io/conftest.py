import re

import pytest

import fuzzyplug as fp


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes to a file and returns its path."""

    def write_content(content, name="matrix.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content


@pytest.fixture
def read_with_suggested_option():
    """Return a function that expects a DataError, then reads with the option that it suggests."""

    def retry_read(path, message, *args, option_index=0, **options):
        with pytest.raises(fp.DataError, match=message) as error:
            fp.read(path, *args, **options)
        name, value = re.findall(r"(\w+)='([^']+)'", str(error.value))[option_index]
        return fp.read(path, *args, **options | {name: value})

    return retry_read
