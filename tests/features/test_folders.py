"""Photos, masks and ids in folders as they are downloaded."""

import pytest

from afinn_features.errors import InputError
from afinn_features.folders import find_masks, find_photos
from platforms import needs_posix


@pytest.fixture
def folder(tmp_path):
    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return tmp_path

    return make


def mask_names(root, masks=None):
    found = find_masks(masks or root, find_photos([root]).photos)
    return {photo_id: path.relative_to(root).as_posix() for photo_id, path in found.items()}


def test_an_isic_download(folder):
    root = folder(
        *("A.JPG", "A_superpixels.png", "A_Segmentation.png", "B_downsampled.jpg", "B_segmentation.png", "母斑.tif"),
        *("arm_lesion.jpg", "LICENSE.txt", "licenses/CC-0.txt", "._A.JPG", ".cache/C.jpg", "__MACOSX/D.jpg"),
    )
    found = find_photos([root, root / "A.JPG"])
    assert [photo.id for photo in found.photos] == ["A", "B_downsampled", "arm_lesion", "母斑"]
    assert "Skipped 3 files" in found.notes[0]
    assert mask_names(root) == {"A": "A_Segmentation.png", "B_downsampled": "B_segmentation.png"}


def test_ph2(folder):
    parts = ("{0}/{0}_Dermoscopic_Image/{0}.bmp", "{0}/{0}_lesion/{0}_lesion.bmp", "{0}/{0}_roi/{0}_R1_Label4.bmp")
    root = folder(*(part.format(name) for name in ("IMD002", "IMD003") for part in parts))
    assert [(photo.id, photo.diagnosis) for photo in find_photos([root]).photos] == [("IMD002", None), ("IMD003", None)]
    assert mask_names(root)["IMD003"] == "IMD003/IMD003_lesion/IMD003_lesion.bmp"


def test_a_folder_for_each_class_with_shared_names(folder):
    root = folder("test/nevus/2.jpg", "train/melanoma/1.jpg", "train/nevus/1.jpg", "masks/nevus/1.png", "masks/2.png")
    found = find_photos([root])
    assert [(photo.id, photo.diagnosis, photo.split) for photo in found.photos] == [
        ("2", "nevus", "test"),
        ("melanoma/1", "melanoma", "train"),
        ("nevus/1", "nevus", "train"),
    ]
    assert "2 photos share a name" in found.notes[0]
    assert mask_names(root, root / "masks") == {"2": "masks/2.png", "nevus/1": "masks/nevus/1.png"}


def test_batch_folders_are_no_classes_and_extensions_tell_twins_apart(folder):
    photos = find_photos([folder("images_part_1/a.jpg", "images_part_1/a.png", "images_part_2/b.jpg")]).photos
    assert [(photo.id, photo.diagnosis) for photo in photos] == [("a.jpg", None), ("a.png", None), ("b", None)]


@needs_posix
def test_a_link_to_a_parent_ends_the_search(folder):
    root = folder("inner/a.jpg")
    (root / "inner" / "loop").symlink_to(root)
    assert [photo.id for photo in find_photos([root]).photos] == ["a"]


def test_errors(folder):
    root = folder("photos/a.jpg", "drawn/a_mask.png", "drawn/a_segmentation.png")
    with pytest.raises(InputError, match=r"no photos in .*only masks"):
        find_photos([root / "drawn"])
    with pytest.raises(InputError, match="no file or folder"):
        find_photos([root / "absent"])
    with pytest.raises(InputError, match="a has 2 masks"):
        mask_names(root)


def test_a_file_that_cannot_be_read_gives_way_to_its_readable_twin(folder):
    root = folder("train/a.dcm", "jpeg/train/a.jpg", "train/b.HEIC", "train/b.jpg", "train/c.dcm", "train/p1/a.heic")
    assert [photo.path.name for photo in find_photos([root]).photos] == ["a.jpg", "b.jpg", "c.dcm", "a.heic"]


@pytest.mark.parametrize("train", ["train", "Training set", "ISIC-2017_Training_Data", "ISIC2018_Task3_Training_Input"])
@pytest.mark.parametrize(("other", "side"), [("Test set", "test"), ("hold-out", "test"), ("unseen", "unseen")])
def test_any_folder_beside_train_is_a_split(folder, train, other, side):
    photos = find_photos([folder(f"{train}/nevus/1.jpg", f"{other}/melanoma/2.jpg")]).photos
    assert {photo.id: (photo.diagnosis, photo.split) for photo in photos} == {
        "1": ("nevus", "train"),
        "2": ("melanoma", side),
    }
