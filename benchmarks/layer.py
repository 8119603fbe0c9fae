"""The rule layer against the broadcast formula, and a training step against the peers', on one thread."""

import torch
from torch import nn

from afinn_torch import AFINN
from timing import best_seconds, duration, heading, measure, row

ROWS, RULES = 1148, 88


def broadcast(layer, x):
    """The same parameters through a (rows, rules, features) tensor."""
    z = (x[:, None, :] - layer.raw_centres) / layer.raw_widths.exp()
    return (-z.square().sum(2) / layer.root).softmax(1) @ layer.consequents


def gradients(forward, layer, x):
    outputs = forward(layer, x)
    return outputs, *torch.autograd.grad(outputs.square().mean(), list(layer.parameters()))


def against_the_formula():
    heading("forward + backward", "layer", "broadcast", "ratio", "layer's memory", "broadcast's")
    for features, repeats in ((9, 200), (282, 10)):
        layer, x = AFINN(features, RULES), torch.randn(ROWS, features)
        torch.testing.assert_close(gradients(AFINN.__call__, layer, x), gradients(broadcast, layer, x))
        ours, theirs = (measure(gradients, way, layer, x, repeats=repeats) for way in (AFINN.__call__, broadcast))
        times = duration(ours[0]), duration(theirs[0]), f"{theirs[0] / ours[0]:.1f}x"
        row(f"{ROWS} x {RULES} x {features}", *times, f"{ours[1]:.0f} MB", f"{theirs[1]:.0f} MB")


def pytsk(features):
    from pytsk.gradient_descent import TSK, AntecedentGMF

    centres = torch.randn(features, RULES).numpy()
    return TSK(features, 2, RULES, AntecedentGMF(features, RULES, high_dim=True, init_center=centres), order=0)


class ZeroOrderHighFIS(nn.Module):
    """highFIS's HTSK premises, with a constant for each rule in place of its linear model."""

    def __init__(self, features):
        from highfis.memberships import GaussianMF
        from highfis.models import HTSKClassifierModel

        super().__init__()
        terms = {f"x{i}": [GaussianMF(centre) for centre in torch.randn(RULES).tolist()] for i in range(features)}
        model = HTSKClassifierModel(terms, 2, rule_base="coco")
        self.layers = nn.Sequential(model.membership_layer, model.rule_layer, model.defuzzifier)
        self.consequents = nn.Linear(RULES, 2, bias=False)

    def forward(self, x):
        return self.consequents(self.layers(x))


def step_seconds(model, features):
    x, y = torch.randn(ROWS, features), torch.randint(2, (ROWS,))
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def step():
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()

    return best_seconds(step, repeats=6)


def against_the_peers(features=282):
    heading(f"one Adam step, {ROWS} x {RULES} x {features}", "time", "over ours")
    ours = step_seconds(AFINN(features, RULES, 2), features)
    row("afinn-torch", duration(ours), "")
    for name, make in (("PyTSK", pytsk), ("highFIS", ZeroOrderHighFIS)):
        theirs = step_seconds(make(features), features)
        row(name, duration(theirs), f"{theirs / ours:.0f}x")


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    against_the_formula()
    against_the_peers()
