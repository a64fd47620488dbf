"""The network of the still filters: fixed features, and small heads that learn from them."""

import timm
import torch
from torch import nn
from torch.nn import functional


class Features(nn.Module):
    """What MobileNetV3-Small sees in each cell of 16 x 16 pixels, and of 32 x 32.

    Nothing here learns. A few hundred pictures would only make it forget the many that it has seen.
    """

    def __init__(self):
        super().__init__()
        start = timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True)
        self.early = nn.Sequential(start.conv_stem, start.bn1, *start.blocks[:2])
        self.middle, self.late = start.blocks[2:4], start.blocks[4][0]
        self.eval()

    def forward(self, colours):
        early = self.early(colours)
        middle = self.middle(early)
        return torch.cat([functional.avg_pool2d(early, 2), middle], 1), self.late(middle)


def _layer(given, made, size=1, groups=1):
    return nn.Sequential(
        nn.Conv2d(given, made, size, padding=size // 2, groups=groups), nn.BatchNorm2d(made), nn.ReLU()
    )


class Sight(nn.Module):
    """MobileNet's features of both depths, as `count` numbers a cell."""

    def __init__(self, count):
        super().__init__()
        self.near, self.far = (nn.Sequential(nn.Dropout2d(0.1), _layer(given, count)) for given in (72, 96))

    def forward(self, near, far):
        return self.near(near) + functional.interpolate(self.far(far), scale_factor=2)


class Heads(nn.Module):
    """They give the maps that `pooled` reads. Blur is judged mostly by edges, which depend less on what is shown."""

    def __init__(self):
        super().__init__()
        self.glimpse, self.sight = Sight(16), Sight(48)
        self.blur = nn.Sequential(_layer(24 + 16, 48), _layer(48, 24), _layer(24, 24, 3), nn.Conv2d(24, 2, 1))
        self.writing = nn.Sequential(
            _layer(24 + 48, 48), _layer(48, 48, 3, 48), _layer(48, 32), nn.Conv2d(32, 1, 3, 1, 1)
        )

    def forward(self, edges, near, far):
        blur = self.blur(torch.cat([edges, self.glimpse(near, far)], 1))
        writing = self.writing(torch.cat([edges, self.sight(near, far)], 1))
        return torch.cat([blur[:, :1], blur[:, 1:].sigmoid(), writing.sigmoid()], 1)


class Network(nn.Module):
    """The mean of several sets of heads. On footage unlike the examples, each errs in other places."""

    def __init__(self, features, panel):
        super().__init__()
        self.features, self.panel = features, nn.ModuleList(panel)

    def forward(self, colours, edges):
        features = self.features(colours)
        return sum(heads(edges, *features) for heads in self.panel) / len(self.panel)
