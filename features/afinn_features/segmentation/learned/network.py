"""A small encoder-decoder: torchvision's ResNet-18 up to its third stage, and a thin decoder."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import resnet18

STRIDE = 16
_IMAGENET_MEAN, _IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class LesionNetwork(nn.Module):
    """Maps RGB in [0, 1], of shape (batch, 3, height, width), to lesion logits of shape (batch, 1, height, width).

    Both sides must be multiples of `STRIDE`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = resnet18()
        del self.encoder.layer4, self.encoder.fc  # three quarters of the weights, for a 4 x 4 map
        self.deep = _convolution(256, 96, 1)
        self.context = nn.Linear(2 * 96, 96)
        self.middle_skip = _convolution(128, 96, 1)
        self.middle = _convolution(96, 48, 3)
        self.fine_skip = _convolution(64, 48, 1)
        self.fine = _convolution(48, 32, 3)
        self.head = nn.Sequential(nn.Conv2d(32, 4, 3, padding=1), nn.PixelShuffle(2))
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        mean, sd = images.new_tensor([_IMAGENET_MEAN, _IMAGENET_SD])[..., None, None]
        images = ((images - mean) / sd).contiguous(memory_format=torch.channels_last)
        encoder = self.encoder
        fine = encoder.layer1(encoder.maxpool(encoder.relu(encoder.bn1(encoder.conv1(images)))))
        middle = encoder.layer2(fine)
        deep = self.deep(encoder.layer3(middle))
        # Whether a patch is lesion depends on the rest of the photo: a faint one counts only where nothing is darker.
        summary = torch.cat([deep.mean((2, 3)), deep.amax((2, 3))], dim=1)
        deep = deep + self.context(summary)[..., None, None]
        middle = self.middle(_doubled(deep) + self.middle_skip(middle))
        fine = self.fine(_doubled(middle) + self.fine_skip(fine))
        return _doubled(self.head(fine).float().contiguous())


def fold_batch_norms(network: nn.Module) -> None:
    """Merge each batch norm into the convolution before it. The network answers as before, but cannot be trained."""
    for parent in list(network.modules()):
        for (name, convolution), (next_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, name, nn.utils.fuse_conv_bn_eval(convolution, norm))
                setattr(parent, next_name, nn.Identity())


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the device computes in bfloat16 itself; emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if not hasattr(torch.cpu, "get_capabilities"):  # older releases of torch tell it only privately
        return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _convolution(inputs: int, outputs: int, side: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, padding=side // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2, mode="bilinear")
