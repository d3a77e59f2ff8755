"""The API reference lists the public members of each class by name."""

import pkgutil
import re
from pathlib import Path

import pytest

REFERENCE = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
MEMBER_LISTS = re.findall(r"auto(?:class|module):: (\S+)\n +:members:(.*)", REFERENCE)


@pytest.mark.parametrize(("class_name", "members"), MEMBER_LISTS)
def test_listed_members_exist(class_name, members):
    documented_class = pkgutil.resolve_name(class_name)
    names = [name.strip() for name in members.split(",")]
    assert [name for name in names if not hasattr(documented_class, name)] == []


@pytest.mark.parametrize("module_name", ["fuzzyplug.plots", "fuzzyplug.testing"])
def test_public_module_is_listed_in_full(module_name):
    names = dict(MEMBER_LISTS)[module_name].replace(",", " ").split()
    assert sorted(names) == sorted(pkgutil.resolve_name(module_name).__all__)


def test_reference_documents_no_member_implicitly():
    assert MEMBER_LISTS
    assert all(members.strip() for _, members in MEMBER_LISTS)
    assert ":inherited-members:" not in REFERENCE
