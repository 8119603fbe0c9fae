"""The Hausdorff losses against their formulas written out, gradcheck and MONAI."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from scipy.spatial.distance import cdist

from afinn_features import losses

MODULES = {
    losses.distance_transform_loss: losses.DistanceTransformLoss,
    losses.one_sided_loss: losses.OneSidedLoss,
    losses.erosion_loss: losses.ErosionLoss,
    losses.circular_kernel_loss: losses.CircularKernelLoss,
}
every_loss = pytest.mark.parametrize("loss", MODULES)


def assert_close(ours, expected):
    torch.testing.assert_close(ours, expected, rtol=1e-5, atol=0)  # the order of a sum varies with memory alignment


def disc(row, column, radius, shape=(28, 36)):
    rows, columns = torch.meshgrid(torch.arange(shape[0]), torch.arange(shape[1]), indexing="ij")
    return (torch.hypot((rows - row).double(), (columns - column).double()) <= radius).double()[None, None]


def pair(batch=2, classes=2, shape=(28, 36)):
    """Confident but misplaced discs, so that errors survive erosion, and their truth."""
    random = np.random.default_rng(0)
    masks = [disc(*random.uniform(0, shape), random.uniform(0.2, 0.5) * shape[0], shape) for _ in range(8)]
    predicted, truth = torch.cat(masks[: 2 * batch * classes]).view(2, batch, classes, *shape)
    return (predicted - torch.tensor(random.uniform(0.01, 0.1, predicted.shape))).abs(), truth


def brute_distances(mask):
    if mask.all() or not mask.any():
        return np.ones(mask.shape)
    between = cdist(np.argwhere(mask), np.argwhere(~mask))
    distances = np.zeros(mask.shape)
    distances[mask], distances[~mask] = between.min(1), between.min(0)
    return distances / math.hypot(*mask.shape)


def brute_one_sided(p, q, alpha):
    return np.mean((p - q) ** 2 * brute_distances(p > 0.5) ** alpha)


def brute_two_sided(p, q, alpha):
    return brute_one_sided(p, q, alpha) + brute_one_sided(q, p, alpha)


def brute_erosion(p, q, alpha):
    errors = (p - q) ** 2
    total = errors.mean()
    for k in range(1, 11):
        errors = np.maximum(
            0, 2 * ndimage.convolve(errors, ndimage.generate_binary_structure(2, 1) / 5, mode="constant") - 1
        )
        total += k**alpha * errors.mean()
    return total / math.hypot(*p.shape) ** alpha


def brute_circular(p, q, alpha):
    def f(mask, radius):
        kernel = disc(radius, radius, radius, (2 * radius + 1,) * 2)[0, 0].numpy()
        return np.maximum(0, 2 * ndimage.convolve(mask.astype(float), kernel / kernel.sum(), mode="nearest") - 1)

    fn, fp = (p - q) ** 2 * p, (p - q) ** 2 * q
    return sum(
        (r / math.hypot(*p.shape)) ** alpha
        * np.mean(f(p <= 0.5, r) * fp + f(p > 0.5, r) * fn + f(q <= 0.5, r) * fn + f(q > 0.5, r) * fp)
        for r in range(3, 19, 3)
    )


@pytest.mark.parametrize("alpha", [1.0, 2.0])
@pytest.mark.parametrize(
    ("loss", "formula"), [*zip(MODULES, [brute_two_sided, brute_one_sided, brute_erosion, brute_circular], strict=True)]
)
def test_function_and_module_equal_the_formula(loss, formula, alpha):
    predicted, truth = pair()
    masks = zip(truth.flatten(0, 1).numpy(), predicted.flatten(0, 1).numpy(), strict=True)
    expected = np.mean([formula(p, q, alpha) for p, q in masks])
    assert loss(predicted, truth, alpha=alpha).item() == pytest.approx(expected, rel=1e-5)  # distances are float32
    assert_close(MODULES[loss](alpha)(predicted, truth), loss(predicted, truth, alpha=alpha))


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_distances_are_exact_for_any_mask(mask):
    np.testing.assert_allclose(losses.distance_weights(torch.tensor(mask), 1), brute_distances(mask), rtol=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_two_sided_loss_is_monais_in_units_of_the_diagonal():
    monai = pytest.importorskip("monai.losses")
    predicted, truth = (masks.float() for masks in pair())
    ours = losses.distance_transform_loss(predicted, truth) * (28**2 + 36**2)
    theirs = monai.HausdorffDTLoss(include_background=True)(predicted, truth)
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-5)


@pytest.mark.parametrize("loss", [*MODULES, losses.dice_loss])
def test_gradcheck(loss):
    predicted, truth = pair(1, 2, (9, 11))
    assert torch.autograd.gradcheck(
        lambda values: loss(values, truth), predicted.requires_grad_(), atol=1e-9, fast_mode=True
    )


@every_loss
@pytest.mark.parametrize("fill", [0.0, 1.0])
def test_empty_and_full_truths_pull_every_pixel_towards_them(loss, fill):
    truth = torch.full((1, 1, 20, 24), fill)
    assert loss(truth, truth) == 0
    for level in (0.02, 0.3, 0.5, 0.7, 0.98):
        predicted = torch.full_like(truth, level, requires_grad=True)
        value = loss(predicted, truth)
        value.backward()
        assert 0 < value < 10
        assert (predicted.grad.sign() == 1 - 2 * fill).all()


@every_loss
def test_predicting_nothing_costs_more_than_predicting_a_little(loss):
    truth = disc(14, 18, 9)
    assert loss(torch.zeros_like(truth), truth) > loss(disc(14, 18, 1), truth) > loss(disc(14, 18, 7), truth)


@every_loss
def test_a_deep_error_costs_more_than_a_thin_one_of_equal_area(loss):
    truth = torch.zeros(1, 1, 48, 64)
    truth[..., :20] = 1
    thin, deep = truth.clone(), truth.clone()
    thin[..., 20:23] = 1
    deep[..., 18:30, 20:32] = 1
    assert thin.sum() == deep.sum()
    assert loss(deep, truth) > 1.5 * loss(thin, truth)


@every_loss
@given(st.integers(0, 3), st.booleans())
def test_flips_turns_and_batching_change_nothing(loss, turns, flip):
    predicted, truth = pair(2, 1, (12, 16))
    moved = [(masks.flip(3) if flip else masks).rot90(turns, (2, 3)) for masks in (predicted, truth)]
    singly = (loss(predicted[:1], truth[:1]) + loss(predicted[1:], truth[1:])) / 2
    assert loss(*moved).item() == pytest.approx(singly.item(), rel=1e-6)


@every_loss
def test_class_numbers_booleans_and_half_precision(loss):
    predicted, truth = (masks.float() for masks in pair(2, 2))
    first = truth[:, :1]
    assert_close(loss(predicted, first[:, 0].long()), loss(predicted, torch.cat([1 - first, first], dim=1)))
    assert_close(loss(predicted[:, :1], first[:, 0].bool()), loss(predicted[:, :1], first))
    with torch.autocast("cpu", torch.bfloat16):
        reduced = loss(predicted.bfloat16(), truth)
    assert_close(reduced, loss(predicted.bfloat16().float(), truth))


@every_loss
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda q, p: (q.logit(), p), "sigmoid or softmax"),
        (lambda q, p: (q, 255 * p), "0/255"),
        (lambda q, p: (q[0], p[0]), "batch, classes, height, width"),
        (lambda q, p: (q, p[:, :1]), "target must have shape"),
        (lambda q, p: (q, 2 * p[:, 0].long()), "2 classes"),
        (lambda q, p: (q, p[:, 0]), "integer type"),
    ],
)
def test_bad_arguments_are_named(loss, change, message):
    with pytest.raises(ValueError, match=message):
        loss(*change(*pair()))


def test_erosion_of_a_large_batch_is_that_of_its_parts():
    predicted, truth = pair()
    many = losses.erosion_loss(predicted.repeat(5, 1, 1, 1), truth.repeat(5, 1, 1, 1))
    assert_close(many, losses.erosion_loss(predicted, truth))


def test_stored_weights_give_the_one_sided_loss():
    predicted, truth = pair()
    weights = losses.distance_weights(truth)
    assert_close(losses.OneSidedLoss()(predicted, truth, weights), losses.one_sided_loss(predicted, truth))
    assert_close(losses.one_sided_loss(predicted, truth, 2 * weights), 2 * losses.one_sided_loss(predicted, truth))
    with pytest.raises(ValueError, match="weights must have shape"):
        losses.one_sided_loss(predicted, truth, weights[:1])


def test_dice_of_a_half_covered_square():
    truth, predicted = torch.ones(1, 1, 4, 4), torch.zeros(1, 1, 4, 4)
    predicted[..., :2] = 1
    assert losses.dice_loss(predicted, truth).item() == pytest.approx(1 - (16 + 1) / (24 + 1))


def test_mix_warms_up_then_resets_its_weight_each_epoch():
    predicted, truth = pair(4, 1)
    batches = [(predicted[[index]], truth[[index]]) for index in range(4)]
    dice = [losses.dice_loss(*batch).item() for batch in batches]
    distance = [losses.distance_transform_loss(*batch).item() for batch in batches]
    mix = losses.AdaptiveMixLoss(warmup_steps=1, epoch_steps=2)
    values = [mix(q.logit(), p).item() for q, p in batches]

    first, second = dice[1] / distance[1], sum(dice[2:]) / sum(distance[2:])
    warm = dice[0] + torch.nn.functional.binary_cross_entropy(*batches[0]).item()
    assert values == pytest.approx([warm, 2 * dice[1], dice[2] + first * distance[2], dice[3] + second * distance[3]])

    resumed = losses.AdaptiveMixLoss(warmup_steps=1, epoch_steps=2).eval()
    resumed.load_state_dict(mix.state_dict())
    assert resumed(predicted[3:].logit(), truth[3:]).item() == pytest.approx(values[3])
    assert resumed.steps == 4


def test_mix_of_several_classes_reads_logits_through_a_softmax():
    predicted, truth = pair(2, 2)
    logits, classes = predicted.logit(), truth[:, 0].long()
    dice = losses.dice_loss(logits.softmax(1), classes).item()
    warm = dice + torch.nn.functional.cross_entropy(logits, classes).item()
    assert losses.AdaptiveMixLoss()(logits, classes).item() == pytest.approx(warm)
    assert losses.adaptive_mix_loss(logits, classes).item() == pytest.approx(2 * dice)


@every_loss
@pytest.mark.parametrize("warmup_steps", [0, 20])
def test_a_small_network_learns_small_discs_under_the_mix(loss, warmup_steps):
    torch.manual_seed(0)
    truth = torch.cat([disc(4 + index, 12 - index, 2 + index % 2, (16, 16)) for index in range(8)]).float()
    images = truth + 0.25 * torch.randn_like(truth)
    network = torch.nn.Sequential(torch.nn.Conv2d(1, 4, 3, padding=1), torch.nn.ReLU(), torch.nn.Conv2d(4, 1, 1))
    optimizer = torch.optim.Adam(network.parameters(), 0.05)
    mix = losses.AdaptiveMixLoss(loss, warmup_steps, epoch_steps=10)

    def jaccard():
        found = network(images) > 0
        return (found & truth.bool()).sum() / (found | truth.bool()).sum()

    assert jaccard() < 0.3
    for _ in range(60):
        optimizer.zero_grad()
        mix(network(images), truth).backward()
        optimizer.step()
    assert jaccard() > 0.7


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@every_loss
def test_a_gpu_gives_the_cpus_value_and_gradient(loss):
    results = []
    for device in ("cpu", "cuda"):
        predicted, truth = (masks.to(device) for masks in pair())
        logits = predicted.logit().requires_grad_()
        value = losses.AdaptiveMixLoss(loss, warmup_steps=0).to(device)(logits, truth)
        results.append((value.cpu(), torch.autograd.grad(value, logits)[0].cpu()))
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-8)
