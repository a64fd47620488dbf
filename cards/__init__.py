"""Dataset cards and terms of use."""

from reelset.cards.card import render_card

__all__ = ["render_card"]
