"""What the segmenter learns from, and that it learns."""

import shutil

import numpy as np
import pytest
import torch
from lightning.pytorch import seed_everything
from PIL import Image
from safetensors.torch import save_file
from torchvision.models import resnet18

from afinn_features.drawn import draw_lesion
from afinn_features.folders import find_photos
from afinn_features.images import write_mask
from afinn_features.labels import label_photos
from afinn_features.segmentation.learned.augmentation import Example, augmented_batch, plain_batch
from afinn_features.segmentation.learned.dataset import read_dataset
from afinn_features.segmentation.learned.recipe import LOSSES, SegmenterRecipe
from afinn_features.segmentation.learned.training import SegmenterTask, fit, pretrained_network


@pytest.fixture(scope="module")
def examples():
    lesions = [draw_lesion(seed, seed % 2 == 0, size=(96, 72)) for seed in range(8)]
    return [Example.of(lesion.pixels, lesion.mask) for lesion in lesions]


@pytest.fixture
def backbone(tmp_path, monkeypatch):
    """An untrained ResNet-18 in place of the download."""
    torch.manual_seed(0)
    weights = resnet18().state_dict()
    save_file(weights, tmp_path / "backbone")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: tmp_path / "backbone")
    return weights


def test_the_encoder_takes_the_backbones_weights(backbone):
    assert torch.equal(pretrained_network().encoder.layer3[1].conv2.weight, backbone["layer3.1.conv2.weight"])


def test_augmentation_keeps_the_mask_on_the_lesion():
    mask = np.zeros((72, 96), bool)
    mask[10:35, 55:80] = mask[10:18, 40:55] = True  # no symmetry that could hide a wrong flip
    photo = np.where(mask[..., None], np.uint8([200, 40, 40]), np.uint8([40, 40, 200]))
    seed_everything(0, verbose=False)
    photos, masks = augmented_batch([Example.of(photo, mask)] * 200, 48)
    assert photos.min() >= 0 and photos.max() <= 1
    red = photos[:, 0] > photos[:, 2] + 0.02
    assert (red != (masks[:, 0] > 0.5)).float().mean((1, 2)).max() < 0.03
    assert 2 <= (masks.amax((1, 2, 3)) == 0).sum() <= 25  # views of plain skin


def test_a_network_learns_drawn_lesions_from_scratch(backbone, examples):
    network = fit(examples * 8, [], SegmenterRecipe("distance", epochs=3, size=32, batch_size=4), logger=False)
    photos, masks = plain_batch(examples, 32)
    found, true = network(photos) > 0, masks > 0.5
    assert (found & true).sum() / (found | true).sum() > 0.6


def test_each_loss_name_selects_another_loss_after_the_warm_up(examples):
    _, masks = plain_batch(examples, 32)
    logits = 4 * masks.roll(5, 3) - 2
    gradients = set()
    for name in LOSSES:
        task = SegmenterTask(torch.nn.Identity(), examples, [], SegmenterRecipe(name, epochs=3))
        task.mix(logits, masks)  # one step is the first epoch
        leaf = logits.clone().requires_grad_()
        gradients.add(torch.autograd.grad(task.mix(leaf, masks), leaf)[0].norm().item())
    assert len(gradients) == len(LOSSES)


def test_test_photos_their_lesions_and_their_copies_are_never_learned(tmp_path):
    rows = ["image_id,lesion_id,split"]
    splits = {"a": "Test", "a2": "train", "b": "train", "b2": "train", "c": "validation", "c2": "val", "d": "train"}
    for seed, (name, split) in enumerate(splits.items()):
        lesion = draw_lesion(seed, size=(64, 48))
        Image.fromarray(lesion.pixels).save(tmp_path / f"{name}.png")
        write_mask(tmp_path / f"masks/{name}_segmentation.png", lesion.mask & (name != "d"))
        rows.append(f"{name},{name[0]},{split}")
    shutil.copy(tmp_path / "a.png", tmp_path / "copy.png")
    shutil.copy(tmp_path / "masks/a_segmentation.png", tmp_path / "masks/copy_segmentation.png")
    (tmp_path / "broken.png").write_text("not a picture")
    (tmp_path / "labels.csv").write_text("\n".join(rows))

    photos = find_photos([tmp_path]).photos
    dataset = read_dataset(photos, tmp_path / "masks", label_photos(photos, [tmp_path / "labels.csv"]), 0.5)
    assert len(dataset.training) == 2
    assert dataset.held_out_ids in (["b", "b2"], ["c", "c2"])
    notes = "\n".join(dataset.notes)
    assert "Left out 3 test photos, and 1 photo in the same groups" in notes  # two of them have no label
    assert "(the mask is empty): d" in notes
    assert "unreadable image" in notes
