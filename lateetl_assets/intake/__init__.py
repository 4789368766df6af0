"""Deliveries become typed rows and rejects."""
