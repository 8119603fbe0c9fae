import numpy as np
import pandas as pd
import pytest
from PIL import Image

from afinn_features.drawn import draw_skin, write_drawn_lesions
from afinn_features.images import read_mask, write_mask
from afinn_torch.cli import main
from shapes import ellipse, jaccard, painted


@pytest.fixture
def drawn(tmp_path):
    write_drawn_lesions(tmp_path, 2)
    return tmp_path


def segment(*arguments):
    return main(["segment", *map(str, arguments)])


def test_scores_match_the_written_masks_and_a_refusal_counts_as_zero(drawn, capsys):
    Image.fromarray(draw_skin(0)).save(drawn / "images" / "skin.png")
    write_mask(drawn / "masks" / "skin_segmentation.png", ellipse(30))
    assert segment(drawn / "images", "--truth", drawn / "masks", "--out", drawn / "out", "--overlays") == 0
    overlaps = [
        jaccard(*(read_mask(drawn / folder / f"drawn_00{number}_segmentation.png") for folder in ("out", "masks")))
        for number in range(2)
    ]
    assert min(overlaps) > 0.88
    assert pd.read_csv(drawn / "out" / "outlines.csv").jaccard.tolist() == pytest.approx([*overlaps, 0], abs=1e-4)
    printed = capsys.readouterr().out
    assert f"Jaccard {sum(overlaps) / 3:.3f}" in printed and "1 failures" in printed
    assert not (drawn / "out" / "skin_segmentation.png").exists()

    sheet = np.asarray(Image.open(drawn / "out" / "contact_sheet_overlay.jpg"))
    assert [sheet[96, 130 + 260 * tile, 0] > 170 for tile in range(3)] == [True, False, False]  # the bare skin leads


def test_masks_have_the_upright_photos_size(tmp_path):
    truth = ellipse(40, 25, x=100, y=80).repeat(3, axis=0).repeat(3, axis=1)
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.fromarray(np.rot90(painted(truth))).save(tmp_path / "turned.jpg", exif=tags)
    assert segment(tmp_path / "turned.jpg", "--out", tmp_path / "out") == 0
    mask = np.asarray(Image.open(tmp_path / "out" / "turned_segmentation.png"))
    assert np.unique(mask).tolist() == [0, 255]
    assert jaccard(mask > 0, truth) > 0.9


def test_the_output_serves_as_masks_for_extract(drawn):
    Image.fromarray(draw_skin(0)).save(drawn / "images" / "skin.png")
    assert segment(drawn / "images", "--out", drawn / "out", "--overlays") == 0
    assert main(["extract", str(drawn / "images"), "--masks", str(drawn / "out"), "--out", str(drawn / "t.csv")]) == 0
    assert [status[:7] for status in pd.read_csv(drawn / "t.csv").status] == ["ok", "ok", "no mask"]


def test_true_masks_are_never_overwritten(drawn):
    before = [path.read_bytes() for path in sorted((drawn / "masks").iterdir())]
    assert segment(drawn / "images", "--out", drawn / "masks") == 2
    assert segment(drawn / "images", "--out", drawn / "masks", "--truth", drawn / "masks", "--overwrite") == 2
    assert segment(drawn / "images", "--out", drawn / "masks", "--overwrite") == 2
    assert segment(drawn / "images", "--out", drawn / "images", "--overwrite") == 2
    assert [path.read_bytes() for path in sorted((drawn / "masks").iterdir())] == before


def test_an_old_mask_does_not_outlive_a_refusal(drawn):
    assert segment(drawn / "images", "--out", drawn / "out") == 0
    Image.new("RGB", (64, 64)).save(drawn / "images" / "drawn_000.jpg")
    assert segment(drawn / "images", "--out", drawn / "out", "--overwrite") == 0
    assert [path.name for path in (drawn / "out").glob("*.png")] == ["drawn_001_segmentation.png"]
