"""Every change to a fact or a dimension, with its cause."""
