"""What the warehouse should hold, in plain Python that shares no code with the loader.

It keeps every row received, and works each table out from scratch after every load. All it carries
from one load to the next is what may depend on order: ties, defaulted dates, discards, a -1 that
is never repaired, expiries, and inferred members.
"""
