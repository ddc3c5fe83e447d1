import pytest

from tailwise.data.formats.formulas import guarded, unguarded


@pytest.mark.parametrize("text", ["=1+1", " +1", "-x", "@a", "\tb", "'=1", "'s-Hertogenbosch"])
def test_a_risky_text_gets_an_apostrophe_that_comes_off_again(text):
    assert guarded(text) == f"'{text}"
    assert unguarded(guarded(text)) == text


def test_other_text_is_left_alone():
    assert guarded("a=1") == unguarded("a=1") == "a=1"
    assert unguarded("'s-Hertogenbosch") == "'s-Hertogenbosch"
