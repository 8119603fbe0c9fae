"""The Hausdorff losses on real masks: their speed beside MONAI and kornia, and how they track the true distance.

    AFINN_DATA=... python benchmarks/losses.py speed|tracking

`speed` needs `pip install monai kornia`. Only the train split of isic2017 is read.
"""

import argparse
import os
import statistics
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.stats import pearsonr, spearmanr

from afinn_features import losses
from afinn_features.images import read_mask, read_photo
from afinn_features.segmentation import Outline, load_segmenter
from afinn_features.segmentation.metrics import agreement


def outlines_and_truths(count):
    """The classical segmenter's outlines, which err as real outlines do, and the experts': (count, 1, 192, 256)."""
    folder = Path(os.environ["AFINN_DATA"]) / "isic2017"
    names = pd.read_csv(folder / "labels.csv").query("split == 'train'").image_id.sample(frac=1, random_state=0)
    segmenter, pairs = load_segmenter("classical"), []
    for name in names:
        (outline,) = segmenter.outline([read_photo(folder / f"images/{name}.jpg")])
        if isinstance(outline, Outline):
            pairs.append([outline.mask, read_mask(folder / f"masks/{name}_segmentation.png")])
        if len(pairs) == count:
            break
    return torch.tensor(np.array(pairs))[:, :, None].unbind(1)


def milliseconds(loss, predicted, *arguments):
    """The median time of forward plus backward."""
    times = []
    for _ in range(12):
        leaf = predicted.clone().requires_grad_()
        start = time.process_time()
        loss(leaf, *arguments).backward()
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times[2:])


def speed():
    from kornia.losses import HausdorffERLoss
    from monai.losses import HausdorffDTLoss

    torch.set_num_threads(1)
    outlines, truth = (masks.float().contiguous() for masks in outlines_and_truths(16))
    predicted = torch.nn.functional.avg_pool2d(outlines, 7, 1, 3).clamp(0.01, 0.99)
    both_classes = torch.cat([1 - predicted, predicted], dim=1)  # kornia takes no single channel
    monai = "MONAI `HausdorffDTLoss`", milliseconds(HausdorffDTLoss(include_background=True), predicted, truth)
    kornia = "kornia `HausdorffERLoss`", milliseconds(HausdorffERLoss(k=10), both_classes, truth.long())
    print("| loss | ms | peer | its ms | times faster |\n|---|---|---|---|---|")
    for name, loss, arguments, (peer, theirs) in [
        ("distance transform", losses.distance_transform_loss, (predicted, truth), monai),
        ("one-sided, stored weights", losses.one_sided_loss, (predicted, truth, losses.distance_weights(truth)), monai),
        ("erosion, two classes", losses.erosion_loss, (both_classes, truth[:, 0].long()), kornia),
        ("circular kernels", losses.circular_kernel_loss, (predicted, truth), monai),
    ]:
        ours = milliseconds(loss, *arguments)
        print(f"| {name} | {ours:.1f} | {peer} | {theirs:.1f} | {theirs / ours:.1f} |")


def tracking():
    pairs = list(zip(*outlines_and_truths(500), strict=True))
    true = [agreement(outline[0].numpy(), truth[0].numpy()) for outline, truth in pairs]
    hausdorff, hd95 = [one.hausdorff for one in true], [one.hd95 for one in true]
    print("| loss | Spearman, Hausdorff | Spearman, HD95 | Pearson of logs, Hausdorff |\n|---|---|---|---|")
    for name, loss in [
        ("distance transform", losses.distance_transform_loss),
        ("one-sided", losses.one_sided_loss),
        ("erosion", losses.erosion_loss),
        ("circular kernels", losses.circular_kernel_loss),
        ("Dice, for comparison", losses.dice_loss),
    ]:
        values = [loss(outline[None], truth[None]).item() for outline, truth in pairs]
        figures = spearmanr(values, hausdorff), spearmanr(values, hd95), pearsonr(np.log(values), np.log(hausdorff))
        print(f"| {name} |", *(f"{figure.statistic:.2f} |" for figure in figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["speed", "tracking"])
    {"speed": speed, "tracking": tracking}[parser.parse_args().table]()
