"""Attention within each sequence of a batch, for tokens that are held end to end with no padding."""

from functools import cached_property
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention.varlen import varlen_attn

# What flash attention needs: Ampere or later, half precision, and heads whose width is a multiple of this.
_FLASH_GENERATION, _FLASH_TYPES, _FLASH_MULTIPLE = 8, (torch.bfloat16, torch.float16), 8


class Attention:
    """A token's place is its number in the flattened `mask`. `bias` is by head, query and key."""

    def __init__(self, mask: Tensor, *, n_heads: int, bias: Tensor | None) -> None:
        self.places = mask.flatten().nonzero()[:, 0]
        self._mask, self._n_heads, self._bias = mask, n_heads, bias
        self._may_flash = (
            mask.is_cuda
            and bias is None
            and torch.cuda.get_device_capability(mask.device)[0] >= _FLASH_GENERATION
        )

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor, asking: Tensor) -> Tensor:
        """Every token has a key and a value. Those at the places `asking` have a query, and get a row."""
        queries, keys, values = (each.unflatten(1, (self._n_heads, -1)) for each in (queries, keys, values))
        if self._may_flash and keys.dtype in _FLASH_TYPES and not keys.shape[2] % _FLASH_MULTIPLE:
            width = self._mask.shape[1]
            bounds = self._bounds if asking is self.places else self._bounds_of(asking)
            attended = varlen_attn(queries, keys, values, bounds, self._bounds, width, width)
            return cast(Tensor, attended).flatten(1)
        padded = (self._pad(queries, asking), self._pad(keys, self.places), self._pad(values, self.places))
        # On a CPU, attention's gradient takes three times as long in bf16.
        dtype = torch.float32 if keys.is_cpu and keys.requires_grad else keys.dtype
        with torch.autocast(keys.device.type, enabled=False):
            queries, keys, values, bias = (each.to(dtype) for each in (*padded, self._padded_bias))
            attended = functional.scaled_dot_product_attention(queries, keys, values, bias)
        return attended.transpose(1, 2).flatten(2).flatten(0, 1).index_select(0, asking)

    @cached_property
    def _bounds(self) -> Tensor:
        return self._bounds_of(self.places)

    @cached_property
    def _padded_bias(self) -> Tensor:
        hidden = torch.where(self._mask, 0, -torch.inf)[:, None, None]
        return hidden if self._bias is None else hidden.to(self._bias.dtype) + self._bias

    def _bounds_of(self, places: Tensor) -> Tensor:
        edges = torch.arange(0, self._mask.numel() + 1, self._mask.shape[1], device=places.device)
        return torch.searchsorted(places, edges, out_int32=True)

    def _pad(self, rows: Tensor, places: Tensor) -> Tensor:
        padded: Tensor = rows.new_zeros(self._mask.numel(), *rows.shape[1:]).index_copy_(0, places, rows)
        return padded.view(*self._mask.shape, *rows.shape[1:]).transpose(1, 2)
