"""A transformer encoder that sums up a sequence in a class token."""

import torch
from torch import nn


class Layer(nn.Module):
    """The standard post-norm layer on (batch, tokens, width), but attention weights have no dropout."""

    def __init__(self, width: int, heads: int, feed_forward: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, feed_forward), nn.ReLU(inplace=True), nn.Linear(feed_forward, width)
        )
        self.attention_norm, self.feed_forward_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        queries, keys, values = self.project(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values)
        return self._finish(tokens, attended.transpose(1, 2).flatten(2))

    def first_token(self, tokens: torch.Tensor) -> torch.Tensor:
        """`forward(tokens)[:, 0]` at a fraction of the cost.

        With a single query, the key projection can be applied to the query and the value projection to the
        weighted mean, so no token is projected. The keys' bias cancels in the softmax.
        """
        first, width = tokens[:, 0], tokens.shape[2]
        _, to_keys, to_values = self.project.weight.view(3, self.heads, -1, width)
        queries = self.project(first)[:, :width].unflatten(1, (self.heads, -1)).transpose(0, 1)
        probes = (queries @ to_keys).transpose(0, 1) * queries.shape[2] ** -0.5
        means = (probes @ tokens.mT).softmax(2) @ tokens
        attended = (means.transpose(0, 1) @ to_values.mT).transpose(0, 1).flatten(1)
        return self._finish(first, attended + self.project.bias[-width:])

    def _finish(self, tokens: torch.Tensor, attended: torch.Tensor) -> torch.Tensor:
        tokens = self.attention_norm(tokens + self.dropout(self.merge(attended)))
        return self.feed_forward_norm(tokens + self.dropout(self.feed_forward(tokens)))


class ClassTokenTransformer(nn.Module):
    """Two layers, from (batch, tokens, width) to the class token's (batch, width)."""

    def __init__(self, width: int, heads: int, feed_forward: int, dropout: float) -> None:
        super().__init__()
        self.token = nn.Parameter(torch.randn(1, 1, width))
        self.first, self.last = (Layer(width, heads, feed_forward, dropout) for _ in range(2))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        tokens = torch.cat([self.token.expand(len(tokens), -1, -1), tokens], 1)
        return self.last.first_token(self.first(tokens))
