import shutil

import pytest


@pytest.fixture(scope="session")
def libreoffice(skip_or_fail):
    if not shutil.which("soffice"):
        skip_or_fail("LibreOffice (soffice) is not installed")
