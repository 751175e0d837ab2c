"""Adapters that yield samples: LSL, BrainFlow, recordings and simulated wearers."""
