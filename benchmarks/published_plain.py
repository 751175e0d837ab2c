"""The four published models as a user would write them: stock torch layers, and features from SciPy.

Each function takes a trained encoder and returns a function from one (1, channels, samples) window to the
same embedding. The tests use them as a second implementation.
"""

import numpy as np
import torch
from scipy import linalg, signal, stats
from torch import nn


def yule_walker(window, order):
    samples = window.shape[1]
    lags = np.stack([(window[:, k:] * window[:, : samples - k]).sum(1) for k in range(order + 1)], axis=1)
    return -np.stack([linalg.solve_toeplitz(row[:-1], row[1:]) for row in lags])


def tib_mpcl(encoder):
    def embed(windows):
        window = encoder.z_score(windows)[0].double().numpy()
        return encoder.network(torch.from_numpy(yule_walker(window, 6)).float().view(1, -1))

    return embed


def ear_dnn(encoder):
    rate = encoder.signal.rate

    def embed(windows):
        window = windows[0].double().numpy()
        _, power = signal.welch(window, rate, nperseg=round(0.256 * rate))
        activity, slope, bend = (np.diff(window, n).var(1) for n in range(3))
        mobility = np.sqrt(slope / activity)
        hjorth = np.log([activity, mobility, np.sqrt(bend / slope) / mobility]).T
        entropy = stats.entropy(power, base=2, axis=1)
        features = np.column_stack([np.log(power[:, :20]), yule_walker(window, 10), hjorth, entropy])
        return encoder.network(encoder.z_score(torch.from_numpy(features).float().view(1, -1)))

    return embed


def bigru(encoder):
    """The form that trains is already the plain one."""
    return encoder


def trinet(encoder):
    layers = nn.Sequential(*map(_stock_layer, [encoder.transformer.first, encoder.transformer.last])).eval()

    def embed(windows):
        tokens = encoder.tokeniser(encoder.limiter(windows)).mT
        return layers(torch.cat([encoder.transformer.token, tokens], 1))[:, 0]

    return embed


def _stock_layer(layer):
    widen, _, narrow = layer.feed_forward
    stock = nn.TransformerEncoderLayer(widen.in_features, layer.heads, widen.out_features, batch_first=True)
    stock.self_attn.in_proj_weight, stock.self_attn.in_proj_bias = layer.project.weight, layer.project.bias
    stock.self_attn.out_proj, stock.linear1, stock.linear2 = layer.merge, widen, narrow
    stock.norm1, stock.norm2 = layer.attention_norm, layer.feed_forward_norm
    return stock


PLAIN = {"tib-mpcl": tib_mpcl, "bigru": bigru, "ear-dnn": ear_dnn, "trinet": trinet}
