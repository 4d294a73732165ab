import codecs

import pytest

from armnn_golden.errors import GoldenError
from armnn_golden.files.tomlfile import Table, read_text

TEXT = '# é\nstore = "modèles"\n'


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_text_is_the_same_however_it_was_saved(tmp_path, mark, encoding, line_end):
    path = tmp_path / "a.toml"
    path.write_bytes(mark + TEXT.replace("\n", line_end).encode(encoding))
    assert read_text(path) == TEXT


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_latin_1_is_refused_with_its_line(tmp_path, mark):
    path = tmp_path / "a.toml"
    path.write_bytes(mark + "\n\n#é\n".encode("latin-1"))
    with pytest.raises(GoldenError, match=r"a\.toml: line 3 is not UTF-8 text; save the file as UTF-8"):
        read_text(path)


def test_a_no_break_space_serves_between_words_and_stays_in_the_text_of_a_sound_file():
    assert Table.parse("a\u00a0=\u00a01", "a.toml", ["a"]).values == {"a": 1}
    assert Table.parse('a = "b\u00a0c"', "a.toml", ["a"]).values == {"a": "b\u00a0c"}
