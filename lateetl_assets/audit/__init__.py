"""The ledger of runs and deliveries, the audit dimension and its indicators."""
