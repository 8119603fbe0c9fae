"""The conditions that new rules are built from: a few ranges for each number, and sets of levels for each category."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from afinn_torch.callbacks.evidence import Sample
from afinn_torch.membership import MembershipFunction
from afinn_torch.network import AFINN, Condition, Term

_EDGE_SHARES = (0.15, 0.5, 0.85)  # "low" and "high" terms end at these quantiles
_EDGE_REACH = (0.1, 0.2, 0.35)  # and cover at least this much of the range
_BAND_SHARES = (0.3, 0.5, 0.7)
_BAND_REACH = 0.67  # in SDs, to either side
_SHOULDER_WIDTH = 0.4  # in SDs
_MOST_LEVELS = 6  # in a set, or outside it
_LOG_FAINTEST = -8.0


class Vocabulary:
    """Candidate conditions, with the membership of every sample row in each."""

    def __init__(self, network: AFINN, sample: Sample) -> None:
        self.sample = sample
        lines = sample.inputs.T.float().contiguous()
        varying = (lines.amax(1) > lines.amin(1)).tolist()
        features, centres, widths, degrees = [], [], [], []
        for family in network.distinct_families:
            own = [i for i, f in enumerate(network.families) if f is family and varying[i] and i not in network.levels]
            values = lines[own]
            centre, width = place_terms(family, *_ranges(values))
            shape = {name: lines.new_tensor(p.start) for name, p in family.shape_parameters.items()}
            logs = family.log_membership((values - centre[..., None]).div_(width[..., None]), shape)
            degrees.append(logs.div_(network.root).clamp_min_(_LOG_FAINTEST).exp_().flatten(0, 1))
            features += own * len(centre)
            centres += centre.flatten().tolist()
            widths += width.flatten().tolist()
        self.conditions: list[Condition] = [Term(*term) for term in zip(centres, widths, strict=True)]
        for feature, count in network.levels.items():
            codes = lines[feature].long()
            for levels in dict.fromkeys(_level_sets(codes, count, sample)):
                features.append(feature)
                self.conditions.append(levels)
                degrees.append(torch.isin(codes, codes.new_tensor(list(levels)))[None].float())
        self.features = torch.tensor(features, dtype=torch.long, device=lines.device)
        self.degrees = torch.cat(degrees)  # (conditions, rows)
        self.squares = self.degrees.square()


def _ranges(values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For (features, rows) values: the (terms, features) peak of each term, its signed reach, and each feature's SD."""
    ordered = torch.from_numpy(np.sort(values.cpu().numpy())).to(values.device)
    low, high, sd = ordered[:, 0], ordered[:, -1], values.std(1, correction=0) if len(values) else values[:, 0]

    def quantile(share: float) -> Tensor:
        return ordered[:, round(share * (values.shape[1] - 1))]

    edges = list(zip(_EDGE_SHARES, _EDGE_REACH, strict=True))
    peaks = [low] * len(edges) + [high] * len(edges) + [quantile(share) for share in _BAND_SHARES]
    reaches = [torch.maximum(quantile(share) - low, least * (high - low)) for share, least in edges]
    reaches += [-torch.maximum(high - quantile(1 - share), least * (high - low)) for share, least in edges]
    reaches += [_BAND_REACH * sd] * len(_BAND_SHARES)
    return torch.stack(peaks), torch.stack(reaches), sd


def place_terms(family: MembershipFunction, peak: Tensor, reach: Tensor, sd: Tensor) -> tuple[Tensor, Tensor]:
    """Centres and widths of terms that hold at `peak` and stop holding at `peak + reach`."""
    low, high = family.starting_half_range
    if math.isinf(low) == math.isinf(high):
        return peak, reach.abs() * 2 / (high - low)
    edge, opens = (low, 1) if math.isinf(high) else (high, -1)
    width = -opens * reach.sign() * _SHOULDER_WIDTH * sd
    return peak + reach - edge * width, width


def _level_sets(codes: Tensor, count: int, sample: Sample) -> Iterator[frozenset[int]]:
    """Each common level, the levels with the highest and lowest targets, and the complement of each such set."""
    members = (codes == torch.arange(count, device=codes.device)[:, None]) * sample.weights
    totals = members.sum(1)
    common = [level for level in totals.argsort(descending=True, stable=True)[:30].tolist() if totals[level] > 0]
    sets = [[level] for level in common]
    centred = sample.targets - sample.targets.mean(1, keepdim=True)
    for lean in (centred @ members.T / (totals + 20)).tolist():  # shrunk, so that a rare level does not top the list
        ranked = sorted(common, key=lean.__getitem__)
        sets += [end[:size] for size in range(2, _MOST_LEVELS + 1) for end in (ranked, ranked[::-1])]
    for levels in sets:
        if len(levels) < len(common):
            yield frozenset(levels)
            yield frozenset(range(count)) - frozenset(levels)
