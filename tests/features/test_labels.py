"""Label files as they are downloaded or typed."""

import csv
from pathlib import Path

import openpyxl
import pytest

from afinn_features.errors import InputError
from afinn_features.folders import FoundPhoto
from afinn_features.labels import label_photos, mark_identical


def photos(*names):
    return [FoundPhoto(name, Path(f"{name}.jpg")) for name in names]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="labels.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def column(labels, name):
    return labels.frame[name].fillna("").tolist()


# file, its id column, the cell that marks a melanoma, and the labels of the melanomas and of most other rows
PUBLIC_FILES = [
    ("HAM10000_metadata.csv", 1, (2, "mel"), "melanoma", "nevus"),
    ("ISBI2016_ISIC_Part3_Test_GroundTruth.csv", 0, (1, "1.0"), "malignant", "benign"),
    ("ISBI2016_ISIC_Part3_Training_GroundTruth.csv", 0, (1, "malignant"), "malignant", "benign"),
    ("ISIC-2017_Training_Part3_GroundTruth.csv", 0, (1, "1.0"), "melanoma", "nevus"),
    ("ISIC2018_Task3_Training_GroundTruth.csv", 0, (1, "1.0"), "melanoma", "nevus"),
    ("ISIC_2019_Training_GroundTruth.csv", 0, (1, "1.0"), "melanoma", "nevus"),
    ("ISIC_2020_Training_GroundTruth_v2.csv", 0, (8, "1"), "melanoma", "benign"),
]


@pytest.mark.parametrize(("name", "id_column", "mark", "positive", "commonest"), PUBLIC_FILES)
def test_public_files_join_as_they_are(data_dir, name, id_column, mark, positive, commonest):
    path = data_dir / "label-files" / name
    rows = [row for row in csv.reader(path.read_text().splitlines()) if row[id_column].startswith("ISIC_")][::-1]
    diagnosis = label_photos(photos(*(row[id_column] for row in rows)), [path]).frame["diagnosis"]
    assert list(diagnosis == positive) == [row[mark[0]] == mark[1] for row in rows]
    assert diagnosis.notna().all()
    assert diagnosis.mode()[0] == commonest


def test_ground_truth_and_metadata_together(data_dir):
    folder = data_dir / "label-files"
    files = [folder / "ISIC_2019_Training_Metadata.csv", folder / "ISIC_2019_Training_GroundTruth.csv"]
    frame = label_photos(photos("ISIC_0000000", "ISIC_0000091"), files).frame
    assert list(frame) == ["image_id", "diagnosis", "lesion_id", "age_approx", "anatom_site_general", "sex"]
    assert (list(frame["diagnosis"]), frame["age_approx"][0]) == (["nevus", "nevus"], 55)
    ages = label_photos(photos("ISIC_0000000"), [folder / "ISIC-2017_Training_Data_metadata.csv"]).frame
    assert ages["age_approximate"][0] == 55


def test_the_archives_metadata(saved):
    melanoma = "Malignant,Malignant melanocytic proliferations (Melanoma)"
    path = saved(f"""isic_id,attribution,diagnosis_1,diagnosis_2,diagnosis_3,image_type,patient_id
a,X,{melanoma},"Melanoma, NOS",dermoscopic,IP_1
b,X,{melanoma},Melanoma in situ,clinical: close-up,IP_1
c,X,Benign,Benign melanocytic proliferations,Nevus,dermoscopic,
d,X,Benign,Benign epidermal proliferations,Epidermal nevus,dermoscopic,
e,X,Malignant,Malignant adnexal epithelial proliferations - Follicular,Basal cell carcinoma,dermoscopic,
f,X,Indeterminate,Indeterminate melanocytic proliferations,,dermoscopic,
g,X,,,,dermoscopic,
h,X,Malignant,,,dermoscopic,
""")
    labels = label_photos(photos(*"abcdefgh"), [path])
    assert column(labels, "diagnosis") == [
        *("melanoma", "melanoma", "nevus", "epidermal_nevus", "basal_cell_carcinoma"),
        *("indeterminate", "", "indeterminate malignancy"),
    ]
    notes = "\n".join(labels.notes)
    for line in ("'Melanoma, NOS' is melanoma: 1 row", "3 photos with a blank or", "1 photo not dermoscopic"):
        assert line in notes


def test_ph2s_spreadsheet(tmp_path):
    book = openpyxl.Workbook()
    page = book.active
    page["A1"], page["B2"], page["C2"], page["D2"] = "Legends:", "Asymmetry", 0, "Fully Symmetric"
    page["C12"], page["G12"] = "Clinical Diagnosis", "Colors"
    page.merge_cells("C12:E12")
    classes = ["Common Nevus", "Atypical Nevus", "Melanoma"]
    page.append(["Image Name", "Histological Diagnosis", *classes, "Asymmetry\n(0/1/2)", "White"])
    page.append(["IMD003", None, "X", None, None, 0])
    page.append(["IMD002", "Dysplastic Nevus", None, "X", None, 1])
    page.append(["IMD058", "Lentigo Maligna", None, None, "X", 2, "X"])
    book.save(tmp_path / "PH2_dataset.xlsx")
    labels = label_photos(photos("IMD002", "IMD003", "IMD058"), [tmp_path / "PH2_dataset.xlsx"])
    assert column(labels, "diagnosis") == ["nevus", "nevus", "melanoma"]


def test_a_clinics_sheet(saved):
    path = saved(
        "Hautklinik 2024\n\nAkte;Foto;Befund;Status\n007;A.JPG;Melanom;fertig\n007;b;melanom;\n;9;Nävus;\n"
        ";9;Nävus;\n012;lost.jpg;Nävus;\n"
    )
    labels = label_photos(photos("a", "b", "009", "new"), [path], label_column="befund", group_column="Akte")
    assert column(labels, "diagnosis") == ["melanom", "melanom", "Nävus", ""]
    assert column(labels, "patient_id") == ["007", "007", "", ""]
    assert "status" not in map(str.lower, labels.frame)
    notes = "\n".join(labels.notes)
    for line in ("1 photo without a row: new", "1 row without a photo: lost.jpg", "1 row with a duplicate id"):
        assert line in notes


@pytest.mark.parametrize("text", ["a.jpg,MEL\nb.jpg,own code\n", "mel.,a\nown code,b\n"])
def test_no_header_and_codes_among_other_words(saved, text):
    path = saved(text)
    assert column(label_photos(photos("a", "b"), [path]), "diagnosis") == ["melanoma", "own code"]


def test_a_name_that_two_photos_share_needs_its_folder(saved):
    twins = [FoundPhoto(name, Path(f"{name}.jpg")) for name in ("may/1", "june/1")]
    labels = label_photos(twins, [saved("file,label\n1.jpg,nevus\njune\\1.jpg,melanoma\n")])
    assert column(labels, "diagnosis") == ["", "melanoma"]
    assert "several photos have that name" in "\n".join(labels.notes)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("image,dx\na,nv\na.jpg,mel\n", {}, "rows 2 and 3: the duplicate id"),
        ("image,MEL,NV\na,1,1\n", {}, "row 2: more than one class"),
        ("image,MEL,NV\na,1,0\nb,0,1\nc,0.5,0\n", {}, "row 4, column 'MEL'"),
        ("image,dx\nz,nv\n", {}, "no row of .* names one of the photos"),
        ("Foto,Befund\nz,nv\n", {}, "say with --id"),
        ("image,dx\na,nv\n", {"label_column": "Befund"}, "no column 'Befund'"),
    ],
)
def test_unclear_labels_are_refused(saved, text, options, message):
    with pytest.raises(InputError, match=message):
        label_photos(photos("a", "b"), [saved(text)], **options)


def test_two_files_fill_each_other_in_and_must_agree(saved):
    first = saved("image,diagnosis\na,nevus\n", "first.csv")
    both = label_photos(photos("a", "b"), [first, saved("image,MEL,NV\na,0,1\nb,1,0\n")])
    assert column(both, "diagnosis") == ["nevus", "melanoma"]
    with pytest.raises(InputError, match="gives a the diagnosis 'melanoma', and an earlier label file 'nevus'"):
        label_photos(photos("a", "b"), [first, saved("image,dx\na,mel\n")])


def test_identical_photos_are_marked():
    labels = label_photos(photos(*"abcde"))
    assert column(mark_identical(labels, ["x", None, "x", None, "x"]), "duplicate_of") == ["", "", "a", "", "a"]
    assert mark_identical(labels, ["x", None, "y", None, "z"]) is labels


def test_a_collision_with_a_malignancy_is_indeterminate(saved):
    text = (
        "isic_id,diagnosis_1,diagnosis_2\na,Malignant,Collision - At least one malignant proliferation\n"
        "b,Benign,Collision - Only benign proliferations\n"
    )
    found = column(label_photos(photos("a", "b"), [saved(text)]), "diagnosis")
    assert found == ["indeterminate malignancy", "collision_only_benign_proliferations"]
