"""Labels files as people, scripts and spreadsheets write them."""

import unicodedata

import numpy as np
import pytest

import user_models as models
from armnn_generator.samples.classes import Classes
from armnn_generator.samples.labels import LabelReader
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Listener

NAMES = ["0.png", "1.png", "pets/été, 2.png"]


@pytest.fixture
def labels(tmp_path, warnings):
    def read(text, names=NAMES, encoding="utf-8", classes=()):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return LabelReader(names, None, Classes(classes), Listener(warnings.append, print)).read(
            tmp_path / "labels.csv"
        )

    return read


@pytest.mark.parametrize(
    "text",
    [
        '0.png,1\n1.png,0\n"pets/été, 2.png",7',
        "Test set\r\n\r\nfile;class\r\n0.PNG;1,0\r\n;\r\n1.png ; 0\r\npets\\été, 2.png;7.0\r\n",
        unicodedata.normalize("NFD", "été, 2.png\t7\n1\t0\n0\t1\n"),
        "label|id\n1.000000|0\n0|1\n0.7E+01|été, 2\n",
        ',path,label,width\n0,/data/0.png,1,28\n1,./1.png,0,28\n2,"/data/pets/été, 2.png",7,28\n',
        '0.png 1\n1.png   0\n"pets/été, 2.png" 7\n0.png 1\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_every_form_gives_the_same_classes(labels, warnings, text, encoding):
    assert labels(text, encoding=encoding) == [1, 0, 7]
    assert not warnings


def test_where_names_are_numbers_the_header_says_which_column_is_which(labels):
    names = ["0.png", "1.png", "2.png"]
    assert labels("0,1\n1,2\n2,0\n", names) == [1, 2, 0]
    assert labels("label,id\n0,1\n1,2\n2,0\n", names) == [2, 0, 1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a.png,1\n", "no class is given for x/b.png and 1 more"),
        ("a.png,cat\n", "line 1: 'cat' is no class index"),
        ("n,file,label\n0,a.png,cat\n", "line 2: 'cat' is no class index"),
        ("0,a.png,cat\n1,x/b.png,dog\n2,y/b.png,cat\n", "which column"),
        ("a.png,1.5\n", "'1.5' is no class index"),
        ("a.png,1.000\n", "'1.000' is no class index"),
        ("file,label\na.png,1,000\n", "line 2: has more cells"),
        ("a.png,-1\n", "'-1' is no class index"),
        ("a.png,1\nx/b.png\ny/b.png,1\n", "line 2: '' is no class index"),
        ("a.png,1\na.png,2\n", "line 2: a.png has class 1"),
        ("b.png,1\n", "could be for x/b.png or y/b.png"),
        ("a.png,1,2\n", "which column"),
        ("cat\ndog\n", "no row names a sample"),
    ],
)
def test_what_is_unclear_is_refused(labels, text, words):
    with pytest.raises(GoldenError, match=rf"labels\.csv: .*{words}"):
        labels(text, ["a.png", "x/b.png", "y/b.png"])


def test_a_label_without_a_sample_is_named(labels, warnings):
    assert labels("a.png,1\nb.png,2\n", ["a.png"]) == [1]
    assert warnings == ["there is a label but no sample for b.png"]


def test_labels_are_held_against_the_model(make, warnings):
    t = models.Net()
    model, inputs = t.model(t.neg(t.input(1, 12))), list(-np.eye(12)[1:])
    assert [case.label for case in make(model, inputs=inputs, labels=np.arange(1, 12)).values()] == [
        *range(1, 12)
    ]
    assert not warnings
    make(model, inputs=inputs, labels=range(11))
    assert "only 0 of 11 samples are right; 11 would be if each label were 1 more" in warnings[0]
    with pytest.raises(GoldenError, match="label 12, but the model's classes are 0 to 11"):
        make(model, inputs=inputs, labels=range(2, 13))
    with pytest.raises(GoldenError, match="11 samples, but 2 labels"):
        make(model, inputs=inputs, labels=[1, 2])


PETS = ["cat/1.png", "cat/2.png", "guinea_pig/1.png"]
CLASSES = ["background", "Guinea pig", "cat, Felis catus"]


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("cat/1.png,cat\ncat/2.png,Cat\nguinea_pig/1.png,guinea pig\n", CLASSES),
        ("cat,cat/1.png\ncat,cat/2.png\nguinea_pig,guinea_pig/1.png\n", CLASSES),
        ("2\n2\n1\n", ()),
        ("label\r\n2.0\r\n2\r\n1\r\n\r\n", ()),
        ("cat\ncat\nguinea pig\n", CLASSES),
        ("background\nguinea pig\ncat\n", ()),
        ("0 background\n1 guinea pig\n2 cat\n3 dog\n", ()),
        ("\nguinea_pig\ncat\n", CLASSES),
    ],
)
def test_classes_by_name_by_line_and_by_folder(labels, text, stated):
    assert labels(text, PETS, classes=stated) == [2, 2, 1]


@pytest.mark.parametrize(
    ("text", "stated", "words"),
    [
        ("cat\nguinea pig\n", CLASSES, "has cat as class 0, and the model's metadata as class 2"),
        ("cat\ndog\n", (), "lists no class for the folder guinea_pig"),
        ("cat/1.png,cat\ncat/2.png,guinea pug\n", CLASSES, "line 2: .* did you mean 'Guinea pig'"),
        ("cat/1.png,crane\n", ["crane", "crane"], "names the classes 0 and 1"),
    ],
)
def test_a_name_that_is_unclear_is_refused(labels, text, stated, words):
    with pytest.raises(GoldenError, match=words):
        labels(text, PETS, classes=stated)


def test_a_name_with_a_backslash_can_be_labelled(labels):
    assert labels("a\\b.png,1\nb.png,2\n", ["a\\b.png", "b.png"]) == [1, 2]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_a_data_set_has_a_sample_in_each_row(make, tmp_path, save, order):
    images = np.random.default_rng(0).random((3, 4, 4, 3), np.float32)
    save(tmp_path / "set.npz", x=np.asarray(images, order=order), y=np.eye(5)[[4, 0, 2]])
    cases = make(models.classifier(), inputs=tmp_path / "set.npz").values()
    assert [(case.sample, case.label) for case in cases] == [
        ("set.npz[0]", 4),
        ("set.npz[1]", 0),
        ("set.npz[2]", 2),
    ]
    assert np.array_equal([case.inputs[0][0, 0] for case in cases], images)
