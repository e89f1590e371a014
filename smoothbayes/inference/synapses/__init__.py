"""Synapses from cross-correlograms, with their shapes and their background learned by pooling."""
